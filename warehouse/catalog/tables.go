package catalog

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/sheet"
)

// table describes a table and its file, for import, export, removal and their SQL.
type table struct {
	name Table
	// columns has the id first. Each is named alike in the file and the database.
	columns []column
	rules   []rule
	// key is the index of the column that is unique among live rows and may
	// stand in for the id, or 0.
	key int
	// compared names the columns on which two rows can clash.
	compared []string
}

type column struct {
	name string
	kind
	optional bool  // may be missing from a file, or empty
	empty    any   // what an empty cell then stores
	refers   Table // the table that must have a live row with this id
	// partOf says that the row is archived with the one it refers to, which
	// could otherwise not be archived before it.
	partOf bool
}

// rule is a check across a row's columns.
type rule struct {
	columns []string
	check   func(*row) error
}

func required(name string, k kind) column { return column{name: name, kind: k} }

func optional(name string, k kind, empty any) column {
	return column{name: name, kind: k, optional: true, empty: empty}
}

func network(name string) column { return column{name: name, kind: idKind, refers: Networks} }

func parent(name string, to Table) column {
	return column{name: name, kind: idKind, refers: to, partOf: true}
}

var sponsorship = ad.Sponsorship.String()

var partiesAndDates = []string{"owner_id", "distributor_id", "seller_id", "start", "end"}

// tables has each table after those that it refers to.
var tables = []*table{
	{name: Networks, columns: []column{
		required("id", idKind),
		required("name", textKind),
		optional("timezone", zoneKind, "UTC"),
		optional("long_tail_threshold", countKind, int64(10)),
		optional("omit", omitKind, ""),
	}},
	{name: Sites, key: 2, compared: []string{"key"}, columns: []column{
		optional("id", idKind, nil),
		network("network_id"),
		required("key", keyKind),
		required("name", textKind),
	}},
	{name: Videos, key: 2, compared: []string{"key"}, rules: []rule{cuePointsWithinVideo}, columns: []column{
		optional("id", idKind, nil),
		network("network_id"),
		required("key", keyKind),
		required("title", textKind),
		optional("series", textKind, ""),
		optional("genre", textKind, ""),
		optional("duration", durationKind, nil),
		optional("cue_points", cuePointsKind, ""),
	}},
	{name: Agreements, compared: partiesAndDates, rules: []rule{sharesWithinWhole, datesInOrder}, columns: []column{
		required("id", idKind),
		network("owner_id"),
		network("distributor_id"),
		network("seller_id"),
		required("owner_share", shareKind),
		required("distributor_share", shareKind),
		optional("start", dateKind, ""),
		optional("end", dateKind, ""),
		optional("inventory_share", shareKind, int64(ad.WholeShare)),
	}},
	{name: LineItems, rules: []rule{datesInOrder, goalFitsPriority}, columns: []column{
		required("id", idKind),
		network("network_id"),
		required("advertiser", textKind),
		optional("campaign", textKind, ""),
		required("name", textKind),
		required("priority", keywordKind(ad.PriorityNames[:]...)),
		required("start", dateKind),
		required("end", dateKind),
		required("price_model", keywordKind(ad.PriceModelNames[:]...)),
		required("price", priceKind),
		optional("status", keywordKind("active", "paused"), "active"),
		optional("goal", goalKind, nil),
		optional("daily_goal", dailyGoalKind, nil),
		optional("pacing", keywordKind(ad.PacingNames[:]...), "even"),
		optional("frequency_cap", frequencyCapKind, ""),
		optional("dayparts", daypartsKind, ""),
		optional("industry", textKind, ""),
		optional("targeting", targetingKind, ""),
	}},
	{name: Creatives, rules: []rule{creativeHasLength}, columns: []column{
		required("id", idKind),
		parent("line_item_id", LineItems),
		required("name", textKind),
		required("duration", durationKind),
		optional("click_url", urlKind, ""),
		optional("skip_after", durationKind, nil),
		optional("wrapper_url", urlKind, ""),
	}},
	{name: Renditions, columns: []column{
		required("id", idKind),
		parent("creative_id", Creatives),
		required("url", urlKind),
		required("type", mediaTypeKind),
		required("width", countKind),
		required("height", countKind),
		optional("bitrate", countKind, nil),
	}},
	{name: Trackers, columns: []column{
		required("id", idKind),
		parent("creative_id", Creatives),
		required("event", keywordKind(ad.EventNames[ad.Impression:]...)), // those that a player reports
		required("url", urlKind),
	}},
}

// ParseTable reads a table's name in any letter case and spacing, singular or plural.
func ParseTable(name string) (Table, error) {
	var names []string
	for _, t := range tables {
		if folded := sheet.Fold(name); folded == t.name.stem() || folded == t.name.stem()+"s" {
			return t.name, nil
		}
		names = append(names, string(t.name))
	}
	return "", fmt.Errorf("%s is not one of the tables %s", sheet.Quote(name), strings.Join(names, ", "))
}

// Noun returns what one of the table's rows is called.
func (t Table) Noun() string { return strings.ReplaceAll(strings.TrimSuffix(string(t), "s"), "_", " ") }

func (t Table) stem() string { return sheet.Fold(t.Noun()) }

func (t *table) index(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
}

func (t *table) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names
}

// referencesTo yields the columns that refer to a table, each with its own table.
func referencesTo(target Table) iter.Seq2[Table, column] {
	return func(yield func(Table, column) bool) {
		for _, t := range tables {
			for _, c := range t.columns {
				if c.refers == target && !yield(t.name, c) {
					return
				}
			}
		}
	}
}
