package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/report/internal/distinct"
)

// DuckDB counts distinct viewers at a fifth of the speed of package distinct. So
// where a question is about dates and at most one kind of id, DuckDB only says
// which of those fall into the same row, and is handed the counts back.

// maxCountedGroups bounds what is handed back, which goes as text.
const maxCountedGroups = 500_000

// countedViewers returns SQL for the reach and known impressions of each group,
// under one of the group's dates and ids. It returns nothing if it cannot.
func (v *view) countedViewers(ctx context.Context, q question) (string, error) {
	uses := func(column string) bool {
		return slices.ContainsFunc(q.dimensions(), func(d dimension) bool { return d.stored == column })
	}
	id, listed := "network_id", table.ByHour
	switch site, line := uses("site_id"), uses("line_item_id"); {
	case site && line:
		return "", nil
	case site:
		id, listed = "site_id", table.BySite
	case line:
		id, listed = "line_item_id", table.ByLine
	}
	dates, err := v.classes(ctx, q, "date", table.ByHour)
	if err != nil {
		return "", err
	}
	ids, err := v.classes(ctx, q, id, listed)
	if err != nil || len(dates.members)*len(ids.members) > maxCountedGroups {
		return "", err
	}
	counts, err := v.countViewers(ctx, id, dates, ids)

	var date, member, reach, known []string
	for group, count := range counts {
		if count.Values > 0 {
			date, member = append(date, dates.members[group/len(ids.members)]), append(member, ids.members[group%len(ids.members)])
			reach, known = append(reach, strconv.FormatInt(count.Distinct, 10)), append(known, strconv.FormatInt(count.Values, 10))
		}
	}
	return fmt.Sprintf("(SELECT %s AS date, %s AS %s, %s AS %s, %s AS %s)",
		unnest(date, "DATE"), unnest(member, "BIGINT"), id, unnest(reach, "BIGINT"), reachTotal, unnest(known, "BIGINT"), knownTotal), err
}

// classes sorts the values of a stored column by the rows that they fall into.
type classes struct {
	of      map[int64]uint32 // lacks those that are filtered out; a date is a [table.Date]
	members []string         // one of each class
}

// classes takes the values from a table that has them all.
func (v *view) classes(ctx context.Context, q question, column string, listed table.Name) (classes, error) {
	q.by = slices.DeleteFunc(slices.Clone(q.by), func(d dimension) bool { return d.stored != column })
	q.conditions = slices.DeleteFunc(slices.Clone(q.conditions), func(c condition) bool { return c.stored != column })
	keys := []string{"true"}
	for _, d := range q.by {
		keys = append(keys, d.value)
	}
	number := "f." + column
	if column == "date" {
		number += " - DATE '1970-01-01'"
	}
	values := fmt.Sprintf("(SELECT DISTINCT %s FROM %s)", column, v.rollupRows(listed, false))
	result, err := v.database.Hold(ctx, fmt.Sprintf("SELECT %s AS value, min(f.%s) OVER (PARTITION BY %s) AS member %s ORDER BY member",
		number, column, list(keys), v.from(q, values)))
	if err != nil {
		return classes{}, err
	}
	defer result.Close()
	c := classes{of: map[int64]uint32{}}
	err = result.Each(ctx, []string{"value::VARCHAR", "member::VARCHAR"}, func(row []printer.Cell) error {
		if len(c.members) == 0 || c.members[len(c.members)-1] != *row[1] {
			c.members = append(c.members, *row[1])
		}
		value, err := strconv.ParseInt(*row[0], 10, 64)
		c.of[value] = uint32(len(c.members) - 1)
		return err
	})
	return c, err
}

// countViewers returns a count for each class of dates and, within it, of ids.
func (v *view) countViewers(ctx context.Context, id string, dates, ids classes) ([]distinct.Count, error) {
	if err := v.counting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer v.counting.Release(1)
	return distinct.Job{
		Groups: len(dates.members) * len(ids.members), Parts: len(v.days),
		Values: v.rowsIn(table.Viewers), Memory: int64(v.settings.Warehouse.ReportMemory) / 2,
		Read: func(day int, into *distinct.Sink) (err error) {
			first := dates.of[int64(v.days[day].Date)] * uint32(len(ids.members))
			recent := new(recentClasses)
			for _, file := range generation.FilesOf(v.days[day:day+1], table.Viewers) {
				err = cmp.Or(err, table.ReadColumns(ctx, v.node.Local, file.Key, v.network.ID, []string{id, "viewer_hash"}, func(columns [][]int64) {
					for i, viewer := range columns[1] {
						if class, ok := recent.lookUp(ids, columns[0][i]); ok {
							into.Add(first+class, uint64(viewer))
						}
					}
				}))
			}
			return err
		},
	}.Run()
}

// recentClasses stands before the map of [classes], which would take most of the time.
type recentClasses [1 << 14]struct {
	value       int64
	class       uint32
	set, passes bool
}

func (r *recentClasses) lookUp(c classes, value int64) (class uint32, passes bool) {
	slot := &r[uint64(value)%uint64(len(r))]
	if slot.value != value || !slot.set {
		slot.value, slot.set = value, true
		slot.class, slot.passes = c.of[value]
	}
	return slot.class, slot.passes
}
