package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
)

// rollups lists, for each subject, the tables that hold one network's view of it.
var rollups = map[subject][]table.Name{
	ofRequests: {table.ByHour, table.ByAudience, table.BySite, table.ByVideo, table.Inventory},
	ofAds:      {table.ByHour, table.ByAudience, table.BySite, table.ByLine, table.ByVideo, table.DeliveryHourly, table.Delivery},
	ofViewers:  {table.Viewers},
}

// source is a table, and what is to be added up from it.
type source struct {
	table  table.Name
	rows   string // in SQL: the network's, on the report's days, with a rollup's columns
	totals []total
	// counted says that viewers are counted already, and the rows are the groups.
	counted bool
}

// sources returns the smallest tables that answer a question exactly.
func (v *view) sources(ctx context.Context, q question) (sources []source, _ error) {
	for _, subject := range []subject{ofRequests, ofAds, ofViewers} {
		totals := q.totals(subject)
		if len(totals) == 0 {
			continue
		}
		name, err := v.smallest(ctx, q, subject)
		if err != nil {
			return nil, err
		}
		if last := len(sources) - 1; name != "" && last >= 0 && sources[last].table == name {
			sources[last].totals = append(sources[last].totals, totals...)
			continue
		}
		s, err := v.source(ctx, q, subject, name)
		if err != nil {
			return nil, err
		}
		s.totals = totals
		sources = append(sources, s)
	}
	return sources, nil
}

func (v *view) source(ctx context.Context, q question, of subject, name table.Name) (source, error) {
	switch name {
	case "":
		return v.logSource(ctx, of)
	case table.Viewers:
		if rows, err := v.countedViewers(ctx, q); rows != "" || err != nil {
			return source{table: name, rows: rows, counted: true}, err
		}
	}
	return source{table: name, rows: v.rollupRows(name, slices.ContainsFunc(q.dimensions(), isOfVideos))}, nil
}

// smallest returns nothing if no rollup will do.
func (v *view) smallest(ctx context.Context, q question, of subject) (table.Name, error) {
	needed := q.dimensions()
	able := slices.DeleteFunc(slices.Clone(rollups[of]), func(name table.Name) bool {
		schema := name.Schema()
		return v.lacks(name) != nil || slices.ContainsFunc(needed, func(d dimension) bool { return !hasColumn(schema, d.stored) })
	})
	if len(able) == 0 {
		return "", nil
	}
	if !slices.ContainsFunc(needed, isOfVideos) {
		return slices.MinFunc(able, func(a, b table.Name) int { return cmp.Compare(v.rowsIn(a), v.rowsIn(b)) }), nil
	}
	if able[0] != table.ByVideo { // the others fold the long tail into one video
		if folded, err := v.reachesLongTail(ctx, q); err != nil || folded {
			return "", err
		}
	}
	return able[0], nil
}

func isOfVideos(d dimension) bool { return d.stored == "video_id" }

func hasColumn(schema *parquet.Schema, name string) bool {
	_, ok := schema.Lookup(name)
	return ok
}

// reachesLongTail reports whether any video that passes the filters was in the long tail on any of the days.
func (v *view) reachesLongTail(ctx context.Context, q question) (folded bool, _ error) {
	q.by, q.conditions = nil, slices.DeleteFunc(slices.Clone(q.conditions), func(c condition) bool { return !isOfVideos(c.dimension) })
	err := v.database.QueryRow(ctx, fmt.Sprintf("SELECT count(*) > 0 FROM (SELECT 1 %s AND f.long_tail LIMIT 1)", v.from(q, v.rollupRows(table.ByVideo, false)))).Scan(&folded)
	return folded, err
}

func (v *view) rowsIn(name table.Name) (rows int64) {
	for _, file := range generation.FilesOf(v.days, name) {
		rows += file.Rows
	}
	return rows
}

// rollupRows leaves the long tail out of a question about videos: it has none
// that is asked about, yet would pass a filter that only says what to leave out.
func (v *view) rollupRows(name table.Name, ofVideos bool) string {
	var sold, tail string
	if ofVideos {
		tail = fmt.Sprint(" AND video_id <> ", ad.LongTailVideo)
	}
	if schema := name.Schema(); hasColumn(schema, "seller_id") && !hasColumn(schema, "sold") {
		sold = ", seller_id = network_id AS sold"
	}
	return fmt.Sprintf("(SELECT *%s FROM %s WHERE network_id = %d%s)", sold, v.database.Scan(name, generation.FilesOf(v.days, name)), v.network.ID, tail)
}

// The log-level tables hide nothing. These queries of them apply the counting
// rules that reduce applies to facts: who sees a row, and what of it.
const (
	sharedColumns = "date, hour, owner_id, distributor_id, site_id, video_id, slot, country, device"
	requestRows   = `(SELECT ` + sharedColumns + `, 1 AS requests, filled::INTEGER AS filled_requests
		FROM {rows} WHERE {network} IN (owner_id, distributor_id))`
	adRows = `(SELECT ` + sharedColumns + `, viewer_hash, seller_id, seller_id = {network} AS sold,
			if(sold, line_item_id, 0) AS line_item_id, if(sold, creative_id, 0) AS creative_id, if(sold, gross_revenue, 0) AS gross_revenue,
			if(owner_id = {network}, owner_revenue, 0) + if(distributor_id = {network}, distributor_revenue, 0) + if(sold, seller_revenue, 0) AS revenue,
			served::INTEGER AS served, impression::INTEGER AS impressions, start::INTEGER AS starts,
			first_quartile::INTEGER AS first_quartiles, midpoint::INTEGER AS midpoints, third_quartile::INTEGER AS third_quartiles,
			complete::INTEGER AS completes, click::INTEGER AS clicks, skip::INTEGER AS skips, error::INTEGER AS errors
		FROM {rows} WHERE {network} IN (owner_id, distributor_id, seller_id))`
	viewerRows = `(FROM ` + adRows + ` WHERE impressions = 1 AND viewer_hash <> 0)`
)

// logSource reads the hours of the days that the rollups have, so that a report's
// days do not depend on its table.
func (v *view) logSource(ctx context.Context, of subject) (source, error) {
	hours, err := v.manifest(ctx, generation.Hours, func(p generation.Page) bool {
		return slices.ContainsFunc(v.days, func(day generation.Partition) bool { return p.Overlaps(day.Span) })
	})
	if err != nil {
		return source{}, err
	}
	clock, touched := v.clock()
	partitions := slices.DeleteFunc(slices.Clone(hours.Partitions), func(p generation.Partition) bool { return !touched[p.Start.Unix()] })
	if err := v.need(generation.Hours, partitions); err != nil {
		return source{}, err
	}
	name := table.ServedAds
	if of == ofRequests {
		name = table.AdRequests
	}
	if err := v.lacks(name); err != nil {
		return source{}, err
	}
	rows := fmt.Sprintf("%s JOIN %s ON quarter = epoch_us(request_time) // %d", v.database.Scan(name, generation.FilesOf(partitions, name)), clock, quarterHour.Microseconds())
	template := map[subject]string{ofRequests: requestRows, ofAds: adRows, ofViewers: viewerRows}[of]
	return source{table: name, rows: strings.NewReplacer("{rows}", rows, "{network}", strconv.FormatInt(v.network.ID, 10)).Replace(template)}, nil
}

const quarterHour = time.Hour / facts.QuartersPerHour

// clock returns SQL for the local date and hour of each quarter hour of the days,
// and the starts of the UTC hours that those touch. DuckDB's own zones would be
// far slower, and may be of another edition than those which cut the rollups.
func (v *view) clock() (sql string, touched map[int64]bool) {
	var quarters, dates, hours []string
	touched = map[int64]bool{}
	for _, day := range v.days {
		for t := day.Start; t.Before(day.End); t = t.Add(quarterHour) {
			hour := t.Add(-time.Duration(t.In(v.network.Zone).Minute()) * time.Minute)
			quarters = append(quarters, strconv.FormatInt(t.UnixMicro()/quarterHour.Microseconds(), 10))
			dates, hours = append(dates, day.Date.String()), append(hours, hour.UTC().Format(time.RFC3339))
			touched[t.Truncate(time.Hour).Unix()] = true
		}
	}
	return fmt.Sprintf("(SELECT %s AS quarter, %s AS date, %s AS hour)", unnest(quarters, "BIGINT"), unnest(dates, "DATE"), unnest(hours, "TIMESTAMPTZ")), touched
}

// unnest returns SQL for a column of numbers or times. They go as one text, which is far quicker to parse than a list.
func unnest(values []string, sqlType string) string {
	return fmt.Sprintf("unnest('[%s]'::%s[])", list(values), sqlType)
}
