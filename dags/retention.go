package dags

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/jobs/retention"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/corrections"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/query"
)

// Expiry is what retention does at one time.
type Expiry struct {
	From, To retention.Horizons
	// Waits says why it falls short of the settings, if it does.
	Waits string

	// What it was decided on, and must still hold.
	live        generation.Generation
	position    int64
	corrections corrections.Records
	networks    *networks
}

// String says what has expired.
func (x Expiry) String() string {
	var kinds []string
	for _, kind := range retention.Kinds {
		if before := x.To.Of(kind); before > x.From.Of(kind) {
			kinds = append(kinds, fmt.Sprintf("%s before %s", kind, before))
		}
	}
	if len(kinds) == 0 {
		return "Nothing expired."
	}
	return "Expired " + strings.Join(kinds, ", ") + "."
}

// Retention returns what is held of each kind, and what [Pipeline.Expire] would do. It changes nothing.
func (p *Pipeline) Retention(ctx context.Context, now time.Time) ([]retention.Stock, Expiry, error) {
	x, err := p.env.planExpiry(ctx, now)
	if err != nil {
		return nil, x, err
	}
	stocks, err := retention.Survey(ctx, p.env.files, p.env.arrivals, p.env.config.Retention, x.From, x.To, now)
	return stocks, x, err
}

// Horizons returns how far each kind of data has expired.
func (p *Pipeline) Horizons(ctx context.Context) (retention.Horizons, error) {
	return retention.Current(ctx, p.env.files, p.env.arrivals)
}

// Expire gives up all that the settings let go and that is safe to lose. Its files become garbage.
func (p *Pipeline) Expire(ctx context.Context, now time.Time) (x Expiry, err error) {
	const tries = 5
	for range tries {
		if x, err = p.env.planExpiry(ctx, now); err == nil {
			err = p.env.expire(ctx, x)
		}
		if !errors.Is(err, journal.ErrOvertaken) && !errors.Is(err, generation.ErrOvertaken) && !errors.Is(err, catalog.ErrZoneChanged) {
			break
		}
	}
	return x, err
}

func (e *env) planExpiry(ctx context.Context, now time.Time) (x Expiry, err error) {
	if x, err = e.beginExpiry(ctx); err != nil {
		return x, err
	}
	settings := e.config.Retention
	var logs limit
	if logs.before, err = e.worthFreezing(ctx, retention.FirstKept(settings.Logs, now)); err != nil {
		return x, err
	}
	advance := func(facts table.Date) retention.Horizons { return x.From.Advance(settings, logs.before, facts, now) }
	facts := limit{before: retention.FirstKept(settings.Facts, now)}
	if advance(facts.before) == x.From {
		return x, nil
	}
	if x.networks, err = e.currentNetworks(ctx); err != nil {
		return x, err
	}
	if x.Waits, err = e.obstacle(ctx, x.live); err != nil || x.Waits != "" {
		return x, err
	}
	if logs.before > x.From.Logs {
		if logs, err = e.expirableLogs(ctx, x, logs.before, now); err != nil {
			return x, err
		}
	}
	if wanted := advance(facts.before).Facts; wanted > x.From.Facts {
		if facts, err = e.expirableFacts(ctx, x, wanted); err != nil {
			return x, err
		}
	}
	x.To, x.Waits = advance(facts.before), cmp.Or(logs.why, facts.why)
	return x, nil
}

// beginExpiry returns one that does nothing. The position comes first, so that all else is at least as new.
func (e *env) beginExpiry(ctx context.Context) (x Expiry, _ error) {
	var errs [5]error
	errs[0] = e.arrivals.Sync(ctx)
	x.position, errs[1] = e.arrivals.Position(ctx)
	x.live, errs[2] = generation.Live(ctx, e.files)
	x.From, errs[3] = retention.Current(ctx, e.files, e.arrivals)
	x.corrections, errs[4] = e.corrections.Records(ctx)
	x.To = x.From
	return x, cmp.Or(errs[:]...)
}

// expire freezes hours first. If it is killed after that, the next expiry does the rest.
func (e *env) expire(ctx context.Context, x Expiry) error {
	if x.To.Logs > x.From.Logs {
		if records, err := e.corrections.Records(ctx); err != nil {
			return err
		} else if len(records) != len(x.corrections) {
			return journal.ErrOvertaken
		}
		hours := journal.Hours{From: x.From.Logs.FirstHour(), Before: x.To.Logs.FirstHour()}
		if err := journal.Expire(ctx, e.files, hours, x.position); err != nil {
			return err
		}
		if err := e.arrivals.Sync(ctx); err != nil {
			return err
		}
	}
	if x.To.Horizons == x.From.Horizons || x.live.Number == 0 {
		return nil
	}
	if x.To.Facts > x.From.Facts {
		if err := e.fixZones(ctx, x); err != nil {
			return err
		}
	}
	if err := generation.Expire(ctx, e.files, x.live, x.To.Horizons); err != nil {
		return err
	}
	return query.RefreshFile(ctx, e.node)
}

// fixZones is for the networks with rows that would be of a fixed day in some zone.
func (e *env) fixZones(ctx context.Context, x Expiry) error {
	reach := generation.Horizons{Facts: x.To.Facts + table.Date(config.FactsMargin)}
	zones := map[int64]*time.Location{}
	for shard, key := range x.live.Manifests {
		if !shard.HoldsNetworks() {
			continue
		}
		manifest, err := generation.ReadPages(ctx, e.files, key, func(p generation.Page) bool { return reach.Fixes(p.Span) })
		if err != nil {
			return err
		}
		for _, partition := range manifest.Partitions {
			if reach.Fixes(partition.Span) {
				for _, s := range x.networks.settingsOf(partition.Networks) {
					zones[s.Network] = s.Zone.Location
				}
			}
		}
	}
	return e.catalog.FixZones(ctx, zones)
}
