package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/register"
	"example.com/sprocket/warehouse/report"
)

// Pipeline is what brings the warehouse up to date.
type Pipeline interface {
	// Behind reports whether the tables up to a date lack a log, a correction or
	// a setting, and if so from which date to backfill.
	Behind(ctx context.Context, last table.Date) (from table.Date, behind bool, err error)
}

// CloseRequest asks for a month to be closed, for a network or for [All] that have yet to close it.
type CloseRequest struct {
	Network int64
	Month   Month
	By      string
	Now     time.Time
}

// Close keeps a month's statements for good: all of them or none.
func (b *Books) Close(ctx context.Context, pipeline Pipeline, request CloseRequest) ([]Statement, error) {
	d, err := b.begin(ctx, request.Network, request.Month)
	if err != nil {
		return nil, err
	}
	if err := d.checkDaysClosed(ctx, request.Now); err != nil {
		return nil, err
	}
	if err := d.checkShipped(ctx); err != nil {
		return nil, err
	}
	statements, err := d.settledStatements(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	for i := range statements {
		statements[i].Closed, statements[i].By = request.Now.UTC().Truncate(time.Second), request.By
	}

	c, err := writeClosing(ctx, b.files, statements, request.Network == All)
	if err == nil {
		err = b.closings.Append(ctx, len(d.closings), c)
	}
	if errors.Is(err, register.ErrOvertaken) { // they may depend on what was closed meanwhile
		if err = b.files.Delete(ctx, c.Key); err == nil {
			return b.Close(ctx, pipeline, request)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("keep the statements: %w", err)
	}
	return statements, nil
}

// checkDaysClosed looks at every network's clock, as any may have sold ads on another's videos.
func (d *draft) checkDaysClosed(ctx context.Context, now time.Time) error {
	reporter, err := report.Open(ctx, node.New(d.config, d.files), d.catalog)
	if err != nil {
		return err
	}
	defer reporter.Close()
	seen := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(d.networks)) {
		zone := d.networks[id].Zone.String()
		if seen[zone] {
			continue
		}
		seen[zone] = true
		freshness, err := reporter.Freshness(ctx, id, d.month.Last(), d.month.Last(), now)
		if err != nil {
			return err
		}
		if len(freshness.Open) > 0 && freshness.Open[0].Reason == report.Unheard {
			return refusef("a datacenter is silent or late with its logs, and may have some of %s: see 'sprocket datacenters list', and forget one that is gone for good", d.month)
		}
		// Logs that are waiting are the pipeline's to report, with those of earlier days.
		if len(freshness.Open) > 0 && freshness.Open[0].Reason == report.Unfinished {
			return refusef("%s is still open in %s: events may arrive until %g hours after its end",
				d.month.Last(), zone, d.config.Warehouse.ExpireAfter.Hours())
		}
	}
	return nil
}

// checkShipped refuses while an ad server, alive or dead, may hold records that count in the month.
func (d *draft) checkShipped(ctx context.Context) error {
	var end time.Time
	year, month, day := (d.month.Last() + 1).Midnight().Date()
	for _, network := range d.networks {
		if own := time.Date(year, month, day, 0, 0, 0, 0, network.Zone); own.After(end) {
			end = own
		}
	}
	holding, err := fleet.NewAccounts(d.files).Holding(ctx, end.Add(d.config.Warehouse.ExpireAfter))
	if err != nil || len(holding) == 0 {
		return err
	}
	return refusef("the ad server %s has shipped no logs since %s, and may hold some of %s: "+
		"let it ship, start it again or, if its disk is lost, run 'sprocket rollout forget %[1]s'",
		holding[0].Server.Server(), holding[0].Until.Format(time.RFC3339), d.month)
}

// settledStatements returns statements from a generation that lacks nothing.
func (d *draft) settledStatements(ctx context.Context, pipeline Pipeline) ([]Statement, error) {
	for {
		checked, err := generation.Live(ctx, d.files)
		if err != nil {
			return nil, err
		}
		// Every shard counts, as any network may have sold ads on another's videos.
		for shard, hold := range checked.Holds {
			if !hold.Released {
				return nil, refusef("shard %d is held, and a closing is for good: first run 'sprocket shards release %[1]d'", shard.Number())
			}
		}
		from, behind, err := pipeline.Behind(ctx, d.month.Last())
		if err != nil {
			return nil, err
		}
		if behind {
			return nil, refusef("the warehouse is behind its logs, corrections or settings: "+
				"wait for the scheduler, or run 'sprocket backfill --from %s'", from)
		}
		statements, err := d.statements(ctx)
		if err != nil {
			return nil, err
		}
		if live, err := generation.Live(ctx, d.files); err != nil || live.Number == checked.Number {
			return statements, err
		}
	}
}
