package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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

// dateColumns has the column of a view that is always the date of the row's file.
var dateColumns = map[string]string{
	"delivery": "date", "delivery_hourly": "date", "inventory": "date", "long_tail": "date", "sales": "date",
	"ad_requests": "utc_date", "served_ads": "utc_date",
}

// dateFilters returns a condition for each view of a SELECT whose dates its WHERE limits.
func dateFilters(query syntax) (filters []syntax) {
	if query["sample"] != nil { // which is drawn before the WHERE
		return nil
	}
	from := query.child("from_table")
	for _, source := range filteredTables(from) {
		column, dated := dateColumns[source.name()]
		if !dated || source["sample"] != nil || source["column_name_alias"] != nil {
			continue
		}
		alias := cmp.Or(source.text("alias"), source.text("table_name"))
		// In a join, a name alone may be another table's column.
		alone := from.text("type") == "BASE_TABLE"
		hasToday := alone && !slices.ContainsFunc(query.children("select_list"), func(s syntax) bool { return strings.EqualFold(s.text("alias"), "current_date") })
		meaning := func(names []string) string {
			switch last := strings.ToLower(names[len(names)-1]); {
			case last == column && (len(names) == 1 && alone || len(names) == 2 && names[0] == alias):
				return "day"
			case last == "current_date" && len(names) == 1 && hasToday:
				return "today"
			}
			return ""
		}
		var conditions []syntax
		for _, condition := range conjuncts(query.child("where_clause")) {
			if condition, ok := onCalendar(condition, meaning); ok {
				conditions = append(conditions, condition)
			}
		}
		if len(conditions) > 0 {
			filters = append(filters, conjunction("AND", conditions))
		}
	}
	return filters
}

// filteredTables returns those of a FROM whose rows matter to no row of the result but their own.
func filteredTables(from syntax) []syntax {
	switch kind := from.text("type"); {
	case kind == "BASE_TABLE":
		return []syntax{from}
	case kind != "JOIN" || from["sample"] != nil || from["alias"] != nil || !slices.Contains([]string{"REGULAR", "CROSS"}, from.text("ref_type")):
		return nil
	case from.text("join_type") == "INNER":
		return append(filteredTables(from.child("left")), filteredTables(from.child("right"))...)
	case slices.Contains([]string{"LEFT", "SEMI", "ANTI"}, from.text("join_type")):
		return filteredTables(from.child("left"))
	}
	return nil
}

// conjuncts returns the conditions that must all hold for one to.
func conjuncts(condition syntax) (all []syntax) {
	if condition == nil {
		return nil
	} else if condition.text("type") != "CONJUNCTION_AND" {
		return []syntax{condition}
	}
	for _, child := range condition.children("children") {
		all = append(all, conjuncts(child)...)
	}
	return all
}

func conjunction(operator string, conditions []syntax) syntax {
	return syntax{"class": "CONJUNCTION", "type": "CONJUNCTION_" + operator, "children": conditions}
}

// The kinds of expression, and the functions, whose values follow from their operands alone.
var (
	pureClasses   = strings.Fields("CONSTANT PARAMETER CAST TYPE COMPARISON BETWEEN CONJUNCTION OPERATOR")
	pureFunctions = strings.Fields(`+ - * trunc to_days to_weeks to_months to_years
		date_trunc date_part year quarter month day last_day make_date strftime`)
)

// onCalendar returns a copy of a condition with the columns of the calendar in place
// of its own, if they all have a meaning there and nothing else can sway it.
func onCalendar(condition syntax, meaning func(column []string) string) (_ syntax, ok bool) {
	condition, ok = condition.clone(), true
	condition.walk(func(part syntax) bool {
		switch class := part.text("class"); class {
		case "":
		case "COLUMN_REF":
			column := meaning(itemsOf[string](part["column_names"]))
			part["column_names"], ok = []string{column}, ok && column != ""
		case "FUNCTION":
			ok = ok && slices.Contains(pureFunctions, strings.TrimPrefix(part.name(), "main."))
		default:
			ok = ok && slices.Contains(pureClasses, class)
		}
		return ok
	})
	return condition, ok
}

// calendarSQL has a digit for each date since 1970, which is 1 if it passes a filter.
// It tries tomorrow for today as well, since midnight may come before the query runs.
const calendarSQL = `SELECT coalesce(bitstring_agg(number, 0, %[1]d)::VARCHAR, repeat('0', %[1]d + 1))
	FROM (SELECT range AS number, DATE '1970-01-01' + range::INTEGER AS day FROM range(%[1]d + 1)),
		(VALUES (current_date), (current_date + 1)) clock(today)
	WHERE %[2]s`

// datesPassing has DuckDB try each date on some filters, so that they mean just what they do in their query.
func (s *Session) datesPassing(ctx context.Context, filters []syntax, query querylog.Query) (dateSet, error) {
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
