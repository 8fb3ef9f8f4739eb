package dags

import (
	"context"
	"errors"
	"fmt"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/mapreduce"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/generation"
)

func (e *env) logsOf(ctx context.Context, step scheduler.Step) (logs mapreduce.Logs, err error) {
	logs.Hour, logs.ExpireAfter = adlog.HourOf(step.Interval.Start), e.config.Warehouse.ExpireAfter
	logs.Segments, err = e.arrivals.Segments(ctx, logs.Hour)
	return logs, err
}

func intervalOf(hour adlog.Hour) scheduler.Interval {
	return scheduler.Interval{Start: hour.Start().Time(), End: (hour + 1).Start().Time()}
}

// through returns the last arrival that some logs are from.
func through(logs mapreduce.Logs) (arrival int64) {
	for _, segment := range logs.Segments {
		arrival = max(arrival, segment.Arrival)
	}
	return arrival
}

type mapJob struct{ *env }

// A part's Through is the last arrival of the hour that it reads. It is how ad
// servers know which of their counts the warehouse has.
type (
	mapInput struct {
		mapreduce.MapInput
		Through int64 `json:"through"`
	}
	mapManifest struct {
		mapreduce.MapOutput
		Through int64 `json:"through"`
	}
)

func (j mapJob) Plan(ctx context.Context, step scheduler.Step, _ scheduler.Upstream) (parts []scheduler.Part, err error) {
	logs, err := j.logsOf(ctx, step)
	if errors.Is(err, arrivals.ErrFrozen) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for i, in := range mapreduce.PlanMaps(logs, int64(j.config.Warehouse.TaskMemory)) {
		parts = append(parts, scheduler.Part{
			Name: fmt.Sprint("partition-", i), Input: encode(mapInput{in, through(in.Logs)}),
			Fingerprint: fingerprint(in.Unmoved(), in.Buckets), Cost: in.Counts().Placements,
		})
	}
	return parts, nil
}

func (j mapJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[mapInput](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	if in.Segments, err = j.arrivals.Locate(ctx, in.Segments); err != nil {
		return scheduler.Output{}, err
	}
	out, err := mapreduce.Map(ctx, j.files, int64(j.config.Warehouse.TaskMemory), attempt.ID, in.MapInput)
	return scheduler.Output{
		Manifest: encode(mapManifest{out, in.Through}),
		Digest:   fingerprint(attempt.Part.Fingerprint, out.Settled),
		Scratch:  []string{out.Key},
		Warnings: out.Damage,
	}, err
}

type reduceJob struct{ *env }

type reduceInput struct {
	mapreduce.ReduceInput
	Through int64 `json:"through"`
	// Frozen is all that the part of a frozen hour has.
	Frozen *generation.Partition `json:"frozen,omitempty"`
}

type reduceManifest struct {
	Attempt     string `json:"attempt"`
	Corrections uint64 `json:"corrections,omitzero,string"`
	Through     int64  `json:"through"`
	mapreduce.ReduceOutput
}

// output lacks the files, which the run state is to watch only while they can be made again.
func (m reduceManifest) output() scheduler.Output {
	return scheduler.Output{Manifest: encode(m), Digest: fingerprint(m.Digest, m.Fates), Warnings: m.Damage}
}

func bucketName(i int) string { return fmt.Sprint("bucket-", i) }

func (j reduceJob) Plan(ctx context.Context, step scheduler.Step, upstream scheduler.Upstream) (parts []scheduler.Part, err error) {
	logs, err := j.logsOf(ctx, step)
	if errors.Is(err, arrivals.ErrFrozen) {
		return j.planFrozen(ctx, step)
	} else if err != nil {
		return nil, err
	}
	mapped := partsOf(upstream[mapTask])
	manifests, err := manifestsOf[mapManifest](mapped)
	if err != nil {
		return nil, err
	}
	var maps []mapreduce.MapOutput
	var mappedThrough int64
	for _, m := range manifests {
		maps, mappedThrough = append(maps, m.MapOutput), max(mappedThrough, m.Through)
	}
	var shuffled []string // by content, as a shuffle file may be made again
	for _, part := range mapped {
		shuffled = append(shuffled, part.Digest)
	}
	records, err := j.corrections.Records(ctx)
	if err != nil {
		return nil, err
	}
	corrections := records.InForce().Touching(logs.Hour)
	for i, in := range mapreduce.PlanReduces(logs, maps) {
		in.Corrections = corrections
		parts = append(parts, scheduler.Part{
			Name: bucketName(i), Input: encode(reduceInput{ReduceInput: in, Through: max(mappedThrough, through(in.Logs))}),
			Fingerprint: fingerprint(in.Unmoved(), shuffled, corrections), Cost: in.Counts().Placements,
		})
	}
	return parts, nil
}

func (j reduceJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[reduceInput](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	if in.Segments, err = j.arrivals.Locate(ctx, in.Segments); err != nil {
		return scheduler.Output{}, err
	}
	if in.Frozen != nil {
		return j.handOn(ctx, in.Frozen)
	}
	out, err := mapreduce.Reduce(ctx, j.files, int64(j.config.Warehouse.TaskMemory), attempt.ID, in.ReduceInput)
	output := reduceManifest{Attempt: attempt.ID, Corrections: in.Corrections.Digests()(in.Hour), Through: in.Through, ReduceOutput: out}.output()
	output.Files = append(table.Keys(out.Files), out.Facts.Key, out.Tally)
	return output, err
}
