package dags

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/jobs/mapreduce"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/corrections"
)

// Corrections returns the book of corrections, which reduce reads.
func (p *Pipeline) Corrections() corrections.Book { return p.env.corrections }

// DraftCorrection returns the record that a request would add to the book, with
// its effect on every log now stored. It changes nothing.
func (p *Pipeline) DraftCorrection(ctx context.Context, request correct.Request, now time.Time) (corrections.Record, error) {
	e := p.env
	records, err := e.corrections.Records(ctx)
	if err != nil {
		return corrections.Record{}, err
	}
	draft, err := correct.Draft(ctx, e.catalog, records, request, now)
	if err != nil {
		return draft, err
	}
	if draft.Effect, err = p.weigh(ctx, records, draft); err != nil {
		return draft, err
	}
	if draft.Effect.Gross().After >= table.MoneyLimit { // which could leave days that no rollup can write
		return draft, correct.RefusalError(fmt.Sprintf("the ads would be worth %s or more, which is past the limit", table.MoneyLimit))
	}
	return draft, nil
}

// weighing is the effect of a draft, and the fingerprint of all that decided it.
type weighing struct {
	of     string
	effect correction.Effect
}

// weigh reads the logs that a draft touches, unless it has just done so for the
// same draft and logs, as when a correction follows its dry run.
func (p *Pipeline) weigh(ctx context.Context, records corrections.Records, draft corrections.Record) (total correction.Effect, _ error) {
	e := p.env
	hours, err := e.hoursTouchedBy(ctx, draft)
	if err != nil {
		return total, err
	}
	if kept, frozen, err := e.frozenAmong(ctx, hours); err != nil {
		return total, err
	} else if frozen {
		return total, correct.RefusalError(fmt.Sprintf("the logs before %s UTC have expired, so what was counted from them can no longer be changed", kept))
	}
	first, last := draft.Change.Hours()
	logged, err := e.arrivals.Logged(ctx, first, last)
	if err != nil {
		return total, err
	}
	before, after := records.InForce(), append(records, draft).InForce()
	inputs := fingerprint(before, after, logged)
	if known := p.weighed.Load(); known != nil && known.of == inputs {
		return known.effect, nil
	}

	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(e.config.Workers)
	for _, hour := range hours {
		group.Go(func() error {
			logs, err := e.logsOf(ctx, scheduler.Step{Interval: hour})
			if err != nil {
				return err
			}
			effect, err := mapreduce.Weigh(ctx, e.files, int64(e.config.Warehouse.TaskMemory), e.config.Home.Temp(),
				logs, before.Touching(logs.Hour), after.Touching(logs.Hour))
			mu.Lock()
			defer mu.Unlock()
			total.Add(effect)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return total, err
	}
	p.weighed.Store(&weighing{inputs, total})
	return total, nil
}

// ApplyCorrection shows a correction that is in the book in every table. Progress may be nil.
func (p *Pipeline) ApplyCorrection(ctx context.Context, record corrections.Record, progress func(scheduler.Progress)) (scheduler.Report, error) {
	hours, err := p.env.hoursTouchedBy(ctx, record)
	if err != nil {
		return scheduler.Report{}, err
	}
	networks, err := p.env.currentNetworks(ctx)
	if err != nil {
		return scheduler.Report{}, err
	}
	touched := days{}
	for _, hour := range hours {
		for _, zone := range networks.zones {
			touched.addOverlapping(hour, zone)
		}
	}
	kept, frozen, err := p.env.frozenAmong(ctx, hours)
	if err != nil {
		return scheduler.Report{}, err
	}
	report, err := p.Run(ctx, scheduler.Request{Targets: touched.targets(), Progress: progress})
	if err == nil && frozen {
		err = fmt.Errorf("the logs before %s UTC expired while the correction was being made, so it holds only from then", kept)
	}
	return report, err
}

// hoursTouchedBy returns the hours in some records' periods that have logs.
func (e *env) hoursTouchedBy(ctx context.Context, records ...corrections.Record) (touched []scheduler.Interval, _ error) {
	if err := e.arrivals.Sync(ctx); err != nil {
		return nil, err
	}
	var all []adlog.Hour
	for _, record := range records {
		first, last := record.Change.Hours()
		hours, err := e.arrivals.Hours(ctx, first, last)
		if err != nil {
			return nil, err
		}
		all = append(all, hours...)
	}
	slices.Sort(all)
	for _, hour := range slices.Compact(all) {
		touched = append(touched, intervalOf(hour))
	}
	return touched, nil
}
