package scheduler_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

// site is the model pipeline, a folder of users' DAGs, a clock that tests set,
// and a scheduler.
type site struct {
	*pipeline
	*testing.T
	config scheduler.Config
	clock  atomic.Int64
	engine *scheduler.Engine
	leader scheduler.Leader
}

// newSite starts a scheduler at midnight on Monday, June 1.
func newSite(t *testing.T, h home, files map[string]string) *site {
	s := &site{pipeline: newPipeline(t, h, map[time.Time]int{}), T: t}
	warehouse, err := dag.Parse("warehouse.yaml", []byte(pipelineDAGs["warehouse"]))
	require.NoError(t, err)
	s.config = scheduler.Config{
		DAGs: []*dag.DAG{warehouse}, Folder: dag.Folder(filepath.Join(h.dir, "dags")), Jobs: s.jobs(),
		State: h.state, Locks: h.locks(), Store: h.store(), Workers: 2, Pools: map[string]int{"one": 1},
	}
	require.NoError(t, os.Mkdir(string(s.config.Folder), 0o750))
	for name, text := range files {
		s.write(name+".yaml", text)
	}
	s.clock.Store(june(1, 0).Unix())
	s.restart()
	return s
}

func (s *site) now() time.Time { return time.Unix(s.clock.Load(), 0).UTC() }

// terminal opens another engine, as a command would.
func (s *site) terminal() *scheduler.Engine {
	engine, err := scheduler.Open(s.Context(), s.config)
	require.NoError(s, err)
	engine.SetClock(s.now)
	s.Cleanup(func() { assert.NoError(s, engine.Close()) })
	return engine
}

func (s *site) restart() {
	s.engine = s.terminal()
	s.leader = s.engine.Leader()
}

// at sets the clock and lets the scheduler do all that it will.
func (s *site) at(now time.Time) {
	s.Helper()
	s.clock.Store(now.Unix())
	s.settle()
}

func (s *site) settle() {
	s.Helper()
	require.NoError(s, s.leader.Settle(s.Context()))
}

func (s *site) path(name string) string { return filepath.Join(string(s.config.Folder), name) }

func (s *site) write(name, text string) {
	require.NoError(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

// takeNotes returns the lines that tasks have added to the file "ran" since it was last called.
func (s *site) takeNotes() []string {
	text, _ := os.ReadFile(s.path("ran"))
	_ = os.Remove(s.path("ran"))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func (s *site) eventually(holds func() bool) {
	s.Helper()
	require.Eventually(s, holds, time.Minute, 5*time.Millisecond)
}

func (s *site) awaitFile(name string) {
	s.Helper()
	s.eventually(func() bool { info, err := os.Stat(s.path(name)); return err == nil && info.Size() > 0 })
}

func (s *site) runAt(name string, instant time.Time) scheduler.RunStatus {
	run, err := s.engine.RunAt(s.Context(), name, instant)
	require.NoError(s, err)
	return run
}

// order is a person's, from another terminal, for the runs that hold some instants.
func (s *site) order(ctx context.Context, order scheduler.Order, instants ...time.Time) scheduler.Report {
	for _, instant := range instants {
		order.Intervals = append(order.Intervals, s.runAt(order.DAG, instant).Interval)
	}
	report, err := s.terminal().RunDAG(ctx, order)
	require.NoError(s, err)
	return report
}

func (s *site) outcomes(name string, instant time.Time) (outcomes []string) {
	attempts, err := s.engine.Attempts(s.Context(), s.runAt(name, instant))
	require.NoError(s, err)
	for _, a := range attempts {
		outcomes = append(outcomes, a.Step.Task+" "+a.Outcome)
	}
	return outcomes
}

// note is a command that adds a line about its run to the file "ran".
const note = `echo $SPROCKET_DAG.$SPROCKET_TASK {start} $SPROCKET_RUN_REASON >> ran`

// oneTask is a DAG with settings of its own and of its task t, which notes its runs.
func oneTask(schedule, settings, taskSettings string) string {
	return "schedule: '" + schedule + "'\n" + settings + "\ntasks:\n  t: {shell: '" + note + "', " + taskSettings + "}\n"
}
