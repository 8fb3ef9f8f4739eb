package dags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/mapreduce"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/probe"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

// probesJob reduces the latest day of probes, an hour in each part. Like names,
// it is one step for all time that every load brings, so it restates no hour or day.
type probesJob struct{ namesJob }

func (j probesJob) Plan(ctx context.Context, _ scheduler.Step, _ scheduler.Upstream) (parts []scheduler.Part, _ error) {
	hours, err := j.arrivals.Probes(ctx)
	for _, hour := range slices.Sorted(maps.Keys(hours)) {
		logs := mapreduce.Logs{Hour: hour, Segments: hours[hour], ExpireAfter: j.config.Warehouse.ExpireAfter}
		parts = append(parts, scheduler.Part{Name: hour.Start().Time().Format("2006-01-02T15"), Input: encode(logs), Fingerprint: fingerprint(logs)})
	}
	return parts, err
}

var probeTables = map[table.Name]table.Name{table.AdRequests: table.ProbeRequests, table.ServedAds: table.ProbeAds}

// Run keeps only reduce's log-level files, under other names. Its facts and its tally are left as garbage.
func (j probesJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	logs, err := inputOf[mapreduce.Logs](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	out, err := mapreduce.Reduce(ctx, j.files, int64(j.config.Warehouse.TaskMemory), attempt.ID, mapreduce.ReduceInput{Logs: logs})
	if errors.Is(err, fs.ErrNotExist) { // which makes those probes late, and must fail no customer's backfill
		fmt.Fprintln(attempt.Log, err)
		err = nil
	}
	for i, file := range out.Files {
		out.Files[i].Table = probeTables[file.Table]
	}
	partition := generation.Partition{Span: generation.Span(scheduler.Always), Attempt: attempt.ID, Files: out.Files}
	return scheduler.Output{Manifest: encode(partition), Digest: attempt.Part.Fingerprint, Files: table.Keys(out.Files)}, err
}

// Probe returns the home's end-to-end probe.
func (p *Pipeline) Probe() probe.Job {
	return probe.Job{Settings: p.env.config.Probe, Files: p.env.files, Node: p.env.node, Keys: p.env.catalog.SigningKeys}
}

func (p *Pipeline) probe(ctx context.Context, _ io.Writer) error {
	e := p.env
	return errors.Join(p.Probe().Run(ctx, time.Now()), probe.Discharge(ctx, e.files, e.arrivals), probe.Patrol(ctx, e.files, e.arrivals))
}

func (e *env) checkProbes(ctx context.Context, _ time.Time) ([]monitor.Finding, error) {
	history, err := probe.Read(ctx, e.files)
	return history.Findings(), err
}

func (e *env) checkServersLogs(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	return probe.CheckLogs(ctx, e.files, e.arrivals, now)
}
