// Package scheduler runs DAGs of tasks over intervals of time, redoing exactly
// the work whose inputs have changed. It knows nothing about ads.
//
// It works like make. A [Request] names target steps, and the [Engine] adds all
// that they depend on. Once a step's upstream has settled, its [Job] plans it;
// the parts whose fingerprints differ from the committed ones run; and the step
// is committed.
//
// A run is a DAG for one interval: a request whose outcome is kept. People ask
// for runs with [Engine.RunDAG], and [Engine.Serve] does as time passes and data
// arrives.
//
// What happens next is decided by packages flow, for the steps of a request, and
// agenda, for runs. They have no I/O and no clock.
// What is true is decided by package state, in a database that any number of
// engines may share. This package carries messages between those and the
// jobs.
package scheduler
