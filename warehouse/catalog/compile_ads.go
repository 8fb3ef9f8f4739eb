package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/frequency"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/targeting"
	"example.com/sprocket/internal/sqldb"
)

// ads compiles line items and their parts. An overlay has each line whole if
// it, or any part of it, has changed.
func (c compiler) ads(ctx context.Context) error {
	if !c.overlay() {
		return c.someAds(ctx, "TRUE", "TRUE", "TRUE")
	}
	ids, err := c.changedLines(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		c.to.ReplaceLine(id)
	}
	return c.adsOf(ctx, ids)
}

func (c compiler) adsOf(ctx context.Context, ids []int64) error {
	for some := range slices.Chunk(ids, batchRows) {
		if err := c.adsWhere(ctx, among("id", some), among("line_item_id", some)); err != nil {
			return err
		}
	}
	return nil
}

// changedLines returns in order the ids of the lines of which any part is newer than the base.
func (c compiler) changedLines(ctx context.Context) ([]int64, error) {
	// For a plain UNION, SQLite reads whole tables in order of id, to spare a sort.
	changed := fmt.Sprintf(`SELECT id FROM line_items WHERE revision > %[1]d
		UNION ALL SELECT line_item_id FROM creatives WHERE revision > %[1]d
		UNION ALL SELECT c.line_item_id FROM renditions r CROSS JOIN creatives c WHERE r.revision > %[1]d AND c.id = r.creative_id
		UNION ALL SELECT c.line_item_id FROM trackers t CROSS JOIN creatives c WHERE t.revision > %[1]d AND c.id = t.creative_id`, c.base.Revision)
	ids, err := sqldb.Column[int64](ctx, c.tx, changed)
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// adsWhere is someAds with the parts of just those creatives.
func (c compiler) adsWhere(ctx context.Context, lines, creatives string) error {
	return c.someAds(ctx, lines, creatives, "creative_id IN (SELECT id FROM creatives WHERE "+creatives+")")
}

// someAds compiles the live lines, creatives and parts of creatives that meet a condition each.
func (c compiler) someAds(ctx context.Context, lines, creatives, parts string) error {
	if err := c.lines(ctx, lines); err != nil {
		return err
	}
	if err := c.creatives(ctx, creatives); err != nil {
		return err
	}
	if err := c.renditions(ctx, parts); err != nil {
		return err
	}
	return c.trackers(ctx, parts)
}

func (c compiler) eachLive(ctx context.Context, table Table, where, columns string, dest []any, visit func() error) error {
	return sqldb.Each(ctx, c.tx, fmt.Sprintf("SELECT %s FROM %s WHERE archived = 0 AND %s ORDER BY id", columns, table, where), nil, dest, visit)
}

func (c compiler) lines(ctx context.Context, where string) error {
	var (
		l                                                            snapshot.LineItem
		priority, model, pacing, start, end, dayparts, source, limit string
		goal                                                         int64
	)
	columns := "id, network_id, price, status = 'paused', advertiser, industry, priority, price_model, `start`, `end`, dayparts, targeting, " +
		"coalesce(goal, 0), coalesce(daily_goal, 0), pacing, frequency_cap"
	dest := []any{&l.ID, &l.Seller, &l.Price, &l.Paused, &l.Advertiser, &l.Industry, &priority, &model, &start, &end, &dayparts, &source,
		&goal, &l.DailyGoal, &pacing, &limit}
	return c.eachLive(ctx, LineItems, where, columns, dest, func() error {
		var errs [7]error
		l.Priority, errs[0] = storedKeyword[ad.Priority](priority, ad.PriorityNames[:])
		l.Model, errs[1] = storedKeyword[ad.PriceModel](model, ad.PriceModelNames[:])
		l.Flight, errs[2] = storedDates(start, end)
		l.Targeting, errs[3] = targeting.Parse(source)
		if l.Dayparts = []daypart.Span{daypart.Week}; dayparts != "" {
			l.Dayparts, errs[4] = daypart.Parse(dayparts)
		}
		l.Pacing, errs[5] = storedKeyword[ad.Pacing](pacing, ad.PacingNames[:])
		if l.Cap = (frequency.Cap{}); limit != "" {
			l.Cap, errs[6] = frequency.Parse(limit)
		}
		if l.Goal, l.Share = goal/goalUnit, 0; l.Priority == ad.Sponsorship {
			l.Goal, l.Share = 0, cmp.Or(ad.Share(goal), ad.WholeShare)
		}
		if err := errors.Join(errs[:]...); err != nil {
			return fmt.Errorf("line item %d: %w", l.ID, err)
		}
		c.to.AddLine(l)
		return nil
	})
}

func (c compiler) creatives(ctx context.Context, where string) error {
	var (
		line, millis, skipMillis int64
		creative                 snapshot.Creative
	)
	dest := []any{&line, &creative.ID, &creative.Name, &creative.ClickURL, &creative.WrapperURL, &millis, &skipMillis}
	return c.eachLive(ctx, Creatives, where, "line_item_id, id, name, click_url, wrapper_url, duration, coalesce(skip_after, -1)", dest, func() error {
		creative.Duration, creative.SkipAfter = time.Duration(millis)*time.Millisecond, snapshot.NoSkip
		if skipMillis >= 0 {
			creative.SkipAfter = time.Duration(skipMillis) * time.Millisecond
		}
		c.to.AddCreative(line, creative)
		return nil
	})
}

func (c compiler) renditions(ctx context.Context, where string) error {
	var creative int64
	var r snapshot.Rendition
	dest := []any{&creative, &r.ID, &r.URL, &r.Type, &r.Width, &r.Height, &r.Bitrate}
	return c.eachLive(ctx, Renditions, where, "creative_id, id, url, type, width, height, coalesce(bitrate, 0)", dest, func() error {
		c.to.AddRendition(creative, r)
		return nil
	})
}

func (c compiler) trackers(ctx context.Context, where string) error {
	var id, creative int64
	var name, url string
	return c.eachLive(ctx, Trackers, where, "id, creative_id, event, url", []any{&id, &creative, &name, &url}, func() error {
		event, err := storedKeyword[ad.Event](name, ad.EventNames[:])
		c.to.AddTracker(creative, snapshot.Tracker{ID: id, Event: event, URL: url})
		return err
	})
}

// storedKeyword returns the number of a name in a keyword column.
func storedKeyword[N ~uint8](name string, names []string) (N, error) {
	number := slices.Index(names, name)
	if number < 0 {
		return 0, fmt.Errorf("%q is not one of %q", name, names)
	}
	return N(number), nil
}
