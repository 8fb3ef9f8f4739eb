package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// dateColumns has the column of a view that is always the date of the row's file.
var dateColumns = map[string]string{
	"delivery": "date", "delivery_hourly": "date", "inventory": "date", "long_tail": "date", "sales": "date",
	"ad_requests": "utc_date", "served_ads": "utc_date",
}

// limit is what a WHERE asks of the rows of one read of a view. Either part may be nil.
type limit struct {
	dates    syntax // a condition on the calendar
	networks []int64
}

// limitsOf returns one for each of a SELECT's own views with files for each date, unless it may need all their rows.
func limitsOf(query syntax) (limits []limit) {
	if query["sample"] != nil { // which is drawn before the WHERE
		return nil
	}
	for _, source := range filteredTables(query.child("from_table")) {
		if dateColumns[source.name()] != "" && source["sample"] == nil && source["column_name_alias"] == nil {
			limits = append(limits, read{query, source}.limit())
		}
	}
	return limits
}

// read is a view in the FROM of a SELECT.
type read struct{ query, source syntax }

func (r read) limit() (l limit) {
	var onDates []syntax
	for _, condition := range conjuncts(r.query.child("where_clause")) {
		if networks := r.networksOf(condition); networks != nil {
			l.networks = networks
		} else if condition, ok := r.onCalendar(condition); ok {
			onDates = append(onDates, condition)
		}
	}
	if len(onDates) > 0 {
		l.dates = conjunction("AND", onDates)
	}
	return l
}

// isColumn reports whether an expression is surely one of the view's columns.
func (r read) isColumn(expression syntax, column string) bool {
	switch names := itemsOf[string](expression["column_names"]); len(names) {
	case 1: // in a join, it may be another table's
		return strings.ToLower(names[0]) == column && r.query.child("from_table").text("type") == "BASE_TABLE"
	case 2:
		return strings.ToLower(names[1]) == column && names[0] == cmp.Or(r.source.text("alias"), r.source.text("table_name"))
	}
	return false
}

// isToday tells current_date from a column that the SELECT may give that name, even by a pattern.
func (r read) isToday(expression syntax) bool {
	const name = "current_date"
	mayName := func(s syntax) bool {
		return strings.EqualFold(s.text("alias"), name) || strings.Contains(s.text("alias"), `\`) || s["rename_list"] != nil
	}
	return len(itemsOf[string](expression["column_names"])) == 1 && r.isColumn(expression, name) &&
		!slices.ContainsFunc(r.query.children("select_list"), mayName)
}

// networksOf returns those that a condition lists, if it is network_id = 1 or network_id IN (1, 2).
func (r read) networksOf(condition syntax) (networks []int64) {
	var operands []syntax
	switch condition.text("type") {
	case "COMPARE_EQUAL":
		operands = []syntax{condition.child("left"), condition.child("right")}
	case "COMPARE_IN":
		operands = condition.children("children")
	}
	if len(operands) == 0 || dateColumns[r.source.name()] != "date" || !r.isColumn(operands[0], "network_id") {
		return nil
	}
	for _, operand := range operands[1:] {
		literal := operand.child("literal")
		id, err := strconv.ParseInt(literal.text("text"), 10, 64)
		if err != nil || literal.text("kind") != "INTEGER" {
			return nil
		}
		networks = append(networks, id)
	}
	return networks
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
// of its own, if nothing but the view's date and today's can sway it.
func (r read) onCalendar(condition syntax) (_ syntax, ok bool) {
	condition, ok = condition.clone(), true
	condition.walk(func(part syntax) bool {
		switch class := part.text("class"); class {
		case "":
		case "COLUMN_REF":
			switch {
			case r.isColumn(part, dateColumns[r.source.name()]):
				part["column_names"] = []string{"day"}
			case r.isToday(part):
				part["column_names"] = []string{"today"}
			default:
				ok = false
			}
		case "FUNCTION":
			ok = ok && slices.Contains(pureFunctions, strings.TrimPrefix(part.name(), "main."))
		default:
			ok = ok && slices.Contains(pureClasses, class)
		}
		return ok
	})
	return condition, ok
}
