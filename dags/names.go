package dags

import (
	"context"
	"fmt"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/names"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
)

type namesJob struct{ *env }

func (namesJob) Intervals(context.Context, scheduler.Interval) ([]scheduler.Interval, error) {
	return []scheduler.Interval{scheduler.Always}, nil
}

// Owed makes every load bring the names of the ids that it publishes.
func (j namesJob) Owed(ctx context.Context) ([]scheduler.Interval, error) {
	return j.Intervals(ctx, scheduler.Always)
}

func (j namesJob) Plan(ctx context.Context, _ scheduler.Step, _ scheduler.Upstream) (parts []scheduler.Part, err error) {
	for _, of := range names.Tables {
		ranges, err := j.catalog.Ranges(ctx, of)
		if err != nil {
			return nil, err
		}
		for i, r := range ranges {
			name := string(of)
			if i > 0 {
				name = fmt.Sprintf("%s/%d", of, r.First)
			}
			parts = append(parts, scheduler.Part{Name: name, Input: encode(names.Input{Table: of, IDs: r.IDs}), Fingerprint: fingerprint(r)})
		}
	}
	return parts, nil
}

func (j namesJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[names.Input](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	files, err := names.Run(ctx, j.files, j.catalog, attempt.ID, in)
	partition := generation.Partition{Span: generation.Span(scheduler.Always), Attempt: attempt.ID, Files: files}
	return scheduler.Output{Manifest: encode(partition), Digest: attempt.Part.Fingerprint, Files: table.Keys(files)}, err
}

// PublishNames shows the catalog's present names in the tables, if any are loaded.
// It does nothing, and says so, if that would restate a network's history.
func (p *Pipeline) PublishNames(ctx context.Context) (_ scheduler.Report, restates bool, _ error) {
	if live, err := generation.Live(ctx, p.env.files); err != nil || live.Number == 0 {
		return scheduler.Report{}, false, err
	}
	targets, restates, err := p.NameTargets(ctx)
	if err != nil || restates {
		return scheduler.Report{}, restates, err
	}
	report, err := p.Run(ctx, scheduler.Request{Targets: targets})
	return report, false, err
}
