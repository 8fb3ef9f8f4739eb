package query

import (
	"context"
	"fmt"
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/querylog"
)

// dateSet says which dates' files are wanted.
type dateSet func(table.Date) bool

func everyDate(table.Date) bool { return true }

func noDate(table.Date) bool { return false }

func between(from, to table.Date) dateSet {
	return func(date table.Date) bool { return from <= date && date <= to }
}

// touches reports whether any of the dates may fall within a span, in whatever zone.
func (wanted dateSet) touches(span generation.Span) bool {
	for date := table.DateOf(span.Start.UTC()); date <= table.DateOf(span.End.UTC()); date++ {
		if wanted(date) {
			return true
		}
	}
	return false
}

// calendarSQL has a digit for each date since 1970, which is 1 if it passes a filter.
// It tries tomorrow for today as well, since midnight may come before the query runs.
const calendarSQL = `SELECT coalesce(bitstring_agg(number, 0, %[1]d)::VARCHAR, repeat('0', %[1]d + 1))
	FROM (SELECT range AS number, DATE '1970-01-01' + range::INTEGER AS day FROM range(%[1]d + 1)),
		(VALUES (current_date), (current_date + 1)) clock(today)
	WHERE %[2]s`

// datesWithin has DuckDB try each date on some limits, so that they mean just what they do in their query.
func (s *Session) datesWithin(ctx context.Context, limits []limit, query querylog.Query) (dateSet, error) {
	var filters []syntax
	for _, l := range limits {
		if l.dates == nil {
			return everyDate, nil
		}
		filters = append(filters, l.dates)
	}
	if len(filters) == 0 {
		return noDate, nil
	}
	condition, err := s.spell(ctx, conjunction("OR", filters))
	if err != nil {
		return nil, err
	}
	last := table.DateOf(time.Now()) + 1
	query.Text = fmt.Sprintf(calendarSQL, last, condition)
	args, err := s.arguments(ctx, query)
	if err != nil {
		return nil, err
	}
	var passed string
	err = s.conn.QueryRowContext(ctx, query.Text, args...).Scan(&passed)
	return func(date table.Date) bool { return date < 0 || date > last || passed[date] == '1' }, err
}
