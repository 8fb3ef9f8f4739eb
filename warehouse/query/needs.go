package query

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"example.com/sprocket/warehouse/querylog"
)

// narrow returns the views that a query reads, and the dates and networks outside
// which no row can change its answer. It goes by DuckDB's own parse, and where it
// does not know what something does, it asks for everything.
func (s *Session) narrow(ctx context.Context, query querylog.Query) selection {
	selected := selection{dates: everyDate}
	parsed, err := s.parse(ctx, strings.TrimPrefix(query.Text, explainPrefix.FindString(query.Text)))
	if parsed.text("error_type") == "parser" { // running it will say why
		return selection{views: []string{}}
	} else if err != nil || parsed["error_type"] != nil {
		return selected
	}
	n := needs{views: []string{}}
	if parsed.walk(n.visit); n.unknown {
		return selected
	}
	if !n.lists {
		selected.views = n.views
	}
	if len(n.limits) < n.scans {
		return selected
	}
	if !slices.ContainsFunc(n.limits, func(l limit) bool { return l.networks == nil }) {
		for _, l := range n.limits {
			selected.networks = append(selected.networks, l.networks...)
		}
	}
	if dates, err := s.datesWithin(ctx, n.limits, query); err == nil { // or else the query may well fail too
		selected.dates = dates
	}
	return selected
}

// needs is what the parts of a query ask of the warehouse.
type needs struct {
	views, ctes []string
	// scans counts the reads of views with files for each date, of which some have limits.
	scans  int
	limits []limit
	// lists says that it may show which tables there are, and unknown that it may read anything.
	lists, unknown bool
}

// introspective matches DuckDB's views and scalar functions that show other views.
var introspective = regexp.MustCompile(`^(duckdb_|pg_|pragma_|sqlite_|json_serialize_plan)`)

func (n *needs) visit(part syntax) (descend bool) {
	for _, cte := range part.child("cte_map").children("map") {
		n.ctes = append(n.ctes, strings.ToLower(cte.text("key")))
	}
	switch part.text("type") {
	case "SELECT_NODE":
		n.limits = append(n.limits, limitsOf(part)...)
	case "BASE_TABLE":
		name := part.name()
		switch v, known := viewNamed(name); {
		case known:
			if n.views = append(n.views, name); v.dated() {
				n.scans++
			}
		case part.qualified() || introspective.MatchString(name):
			n.unknown = true
		case !slices.Contains(n.ctes, name): // a file, or a slip for which DuckDB suggests a view
			n.lists = true
		}
	case "TABLE_FUNCTION":
		n.unknown = n.unknown || !slices.Contains([]string{"range", "generate_series", "unnest"}, part.child("function").name())
	case "FUNCTION":
		n.unknown = n.unknown || part.qualified() || introspective.MatchString(part.name())
	case "SHOW_REF":
		return n.visitShow(part)
	}
	return true
}

func (n *needs) visitShow(show syntax) (descend bool) {
	switch kind, from := show.text("show_type"), show.child("query").child("from_table"); {
	case kind == "SHOW_SPECIAL":
		n.lists = true
	case from == nil:
		n.unknown = true
	case kind == "DESCRIBE": // which reads no row
		scans, limits := n.scans, n.limits
		show.child("query").walk(n.visit)
		n.scans, n.limits = scans, limits
		return false
	}
	return true
}
