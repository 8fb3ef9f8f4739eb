package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
)

// sql returns the query of a question's rows and the tables that it reads. It
// groups, sorts and cuts first, and only then joins on the names of ids.
func (v *view) sql(ctx context.Context, q question) (string, []table.Name, error) {
	narrowed, err := v.narrowed(ctx, q)
	if err != nil {
		return "", nil, err
	}
	rows, tables, err := v.measured(ctx, narrowed)
	if err != nil {
		return "", nil, err
	}
	var order, columns, joins []string
	if q.Sort != "" {
		order = append(order, fmt.Sprintf("r.%s DESC", q.Sort))
	}
	for _, d := range q.by {
		order, columns = append(order, "r."+d.column.Name), append(columns, "r."+d.column.Name)
		if d.column.Kind == ID {
			columns = append(columns, label(d))
			joins = append(joins, fmt.Sprintf("LEFT JOIN %s %s_ ON %[2]s_.id = r.%s", v.namesOf(d.names), d.name, d.column.Name))
		}
	}
	for _, m := range q.measures {
		columns = append(columns, "r."+string(m.name))
	}
	if q.Limit > 0 && len(q.by) > 0 {
		rows = fmt.Sprintf("FROM (%s) r ORDER BY %s LIMIT %d", rows, list(order), q.Limit)
	}
	if q.hasTotal() {
		whole := q
		whole.by = nil
		total, more, err := v.measured(ctx, whole)
		if err != nil {
			return "", nil, err
		}
		rows = fmt.Sprintf("SELECT *, false AS %[1]s FROM (%s) UNION ALL BY NAME SELECT *, true AS %[1]s FROM (%[3]s)", totalColumn, rows, total)
		order, columns, tables = slices.Insert(order, 0, totalColumn), append(columns, totalColumn), append(tables, more...)
	}
	sql := fmt.Sprintf("SELECT %s FROM (%s) r %s", list(columns), rows, strings.Join(joins, " "))
	if len(order) > 0 {
		sql += " ORDER BY " + list(order)
	}
	slices.Sort(tables)
	return sql, slices.Compact(tables), nil
}

// narrowed finds the top videos by their one measure, and returns the question
// about just those. That spares taking every other measure of millions of videos.
func (v *view) narrowed(ctx context.Context, q question) (question, error) {
	const longestList = 20_000
	if len(q.by) != 1 || q.by[0].name != Video || q.Sort == "" || q.Limit == 0 || q.Limit > longestList || len(q.measures) == 1 {
		return q, nil
	}
	ranking := q
	ranking.measures = slices.DeleteFunc(slices.Clone(q.measures), func(m measure) bool { return m.name != q.Sort })
	rows, tables, err := v.measured(ctx, ranking)
	if err != nil || !slices.Equal(tables, []table.Name{table.ByVideo}) {
		return q, err
	}
	var found int
	var ids string
	err = v.database.QueryRow(ctx, fmt.Sprintf("SELECT count(video_id), coalesce(string_agg(video_id), '') FROM (FROM (%s) WHERE %s > 0 ORDER BY %[2]s DESC, video_id LIMIT %d)",
		rows, q.Sort, q.Limit)).Scan(&found, &ids)
	if found == q.Limit { // or else videos without any are among them
		q.conditions = append(slices.Clone(q.conditions), condition{q.by[0], fmt.Sprintf("f.video_id IN (SELECT %s)", unnest([]string{ids}, "BIGINT"))})
	}
	return q, err
}

// totalColumn is the last of a report that has totals, and true in their row.
const totalColumn = "is_total"

func (q question) hasTotal() bool { return q.Totals && len(q.by) > 0 }

func label(d dimension) string {
	if d.name == Video {
		return "if(r.video_id = 0, '(no video)', video_.name) AS video"
	}
	return fmt.Sprintf("%s_.name AS %[1]s", d.name)
}

// measured returns the query of the groups and their measures. A group with
// nothing to measure is left out, as some tables would have it and others not.
func (v *view) measured(ctx context.Context, q question) (_ string, tables []table.Name, _ error) {
	sources, err := v.sources(ctx, q)
	if err != nil {
		return "", nil, err
	}
	var keys, parts, sums, nonZero []string
	for _, d := range q.by {
		keys = append(keys, d.column.Name)
	}
	for _, s := range sources {
		tables, parts = append(tables, s.table), append(parts, v.grouped(q, s))
		for _, t := range s.totals {
			sums, nonZero = append(sums, fmt.Sprintf("sum(%s) AS %[1]s", t)), append(nonZero, string(t)+" <> 0")
		}
	}
	groups := parts[0]
	if len(parts) > 1 {
		groups = fmt.Sprintf("SELECT %s FROM (%s) GROUP BY ALL", list(slices.Concat(keys, sums)), strings.Join(parts, " UNION ALL BY NAME "))
	}
	if len(keys) > 0 {
		groups = fmt.Sprintf("FROM (%s) WHERE %s", groups, strings.Join(nonZero, " OR "))
	}
	for _, m := range q.measures {
		keys = append(keys, m.value+" AS "+string(m.name))
	}
	return fmt.Sprintf("SELECT %s FROM (%s)", list(keys), groups), tables, nil
}

// grouped returns the query of one source's totals.
func (v *view) grouped(q question, s source) string {
	var columns []string
	for _, d := range q.by {
		columns = append(columns, d.value+" AS "+d.column.Name)
	}
	for _, t := range s.totals {
		aggregate := fmt.Sprintf("sum(f.%s)", t)
		switch {
		case s.counted:
		case t == grossTotal:
			aggregate = "if(bool_or(f.sold), " + aggregate + ", NULL)"
		case t == reachTotal:
			aggregate = "count(DISTINCT f.viewer_hash)"
		case t == knownTotal:
			aggregate = "count(*)"
		case t != total(Revenue): // exact up to 2^53, and smaller than DuckDB's 128-bit sum, with which a million groups spill
			aggregate = fmt.Sprintf("sum(f.%s::DOUBLE)::BIGINT", t)
		}
		columns = append(columns, aggregate+" AS "+string(t))
	}
	return fmt.Sprintf("SELECT %s %s GROUP BY ALL", list(columns), v.from(q, s.rows))
}

// from returns the FROM and WHERE clauses over some rows, with any names that are grouped or filtered by.
func (v *view) from(q question, rows string) string {
	clauses := []string{"FROM " + rows + " f"}
	for _, d := range q.dimensions() {
		if d.column.Kind != Text || d.names == "" {
			continue
		}
		if join := fmt.Sprintf("LEFT JOIN %s %s ON %[2]s.id = f.%s", v.namesOf(d.names), d.names, d.stored); !slices.Contains(clauses, join) {
			clauses = append(clauses, join)
		}
	}
	clauses = append(clauses, "WHERE true")
	for _, c := range q.conditions {
		clauses = append(clauses, "AND "+c.sql)
	}
	return strings.Join(clauses, " ")
}

func (v *view) namesOf(name table.Name) string {
	return v.database.Scan(name, generation.FilesOf(v.names, name))
}
