package trafficking

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/warehouse/catalog"
)

// row is a record as the console gives it.
type row struct {
	catalog.Record
	state   catalog.State
	warning string // of the write that made it
}

func rowOf(r *web.Request, record catalog.Record) row {
	owner, _ := r.FindNetwork(record.Owner)
	return row{Record: record, state: record.State(time.Now().In(owner.Zone))}
}

// MarshalJSON gives the columns of the table's file, so that a row can be posted back.
func (r row) MarshalJSON() ([]byte, error) { return json.Marshal(r.object()) }

func (r row) object() map[string]any {
	object := map[string]any{revisionField: r.Revision, "state": r.state}
	if r.warning != "" {
		object["warning"] = r.warning
	}
	for _, column := range r.Table.Columns() {
		switch text := r.Cells[column.Name]; {
		case text == "":
			object[column.Name] = nil
		case column.Numeric:
			object[column.Name] = json.Number(text)
		default:
			object[column.Name] = text
		}
	}
	return object
}

var stateTones = map[catalog.State]ui.Tone{
	catalog.Running: ui.Good, catalog.Scheduled: ui.Info, catalog.Paused: ui.Warn, catalog.Ended: ui.Quiet, catalog.Removed: ui.Quiet,
}

// badge is empty for a row that is simply live.
func (r row) badge() ui.Cell {
	if r.state == catalog.Live {
		return ui.Cell{}
	}
	return ui.Cell{Text: ui.Label(string(r.state)), Tone: stateTones[r.state]}
}

func (r row) link() ui.Link { return ui.Link{Text: r.title(), URL: pathOf(r.Table, r.ID)} }

func (r row) title() string {
	if rest, unnamed := strings.CutPrefix(r.Name, r.Table.Noun()+" "); unnamed && rest == r.Cells["id"] {
		return ui.Label(r.Name)
	}
	return r.Name
}

// label returns a column's heading. One that holds an id is shown by name.
func label(column catalog.Column) string {
	if column.Refers != "" {
		return ui.Label(strings.TrimSuffix(column.Name, "_id"))
	}
	return ui.Label(column.Name)
}

// cell returns a column's value for people to read.
func (r row) cell(request *web.Request, column catalog.Column) ui.Cell {
	text := r.Cells[column.Name]
	number, err := strconv.ParseInt(text, 10, 64)
	switch name := column.Name; {
	case text == "":
		return ui.Cell{Text: ui.None}
	case column.Refers == catalog.Networks:
		network, _ := request.FindNetwork(number)
		text = cmp.Or(network.Name, text)
	case column.Choices != nil:
		text = ui.Label(text)
	case name == "price":
		whole, decimals, _ := strings.Cut(text, ".")
		text = whole + "." + decimals + "00"[min(len(decimals), 2):] + " " + ui.Label(r.Cells["price_model"])
	case strings.HasSuffix(name, "_share"), name == "goal" && r.Cells["priority"] == "sponsorship":
		text += "%"
	case name == "duration" || name == "skip_after":
		text += " s"
	case strings.HasSuffix(name, "goal") && err == nil:
		text = ui.Count(number)
	case name == "start" || name == "end":
		text = ui.Day(text)
	case name == "key" || name == "targeting" || strings.HasSuffix(name, "url"):
		return ui.Cell{Text: text, Code: true}
	}
	return ui.Cell{Text: text}
}

// tableOf lists rows of one kind.
func (k kind) tableOf(r *web.Request, rows []row) ui.Table {
	table := ui.Table{Columns: ui.Header(ui.Label(k.table.Noun()))}
	for _, row := range rows {
		table.Rows = append(table.Rows, []ui.Cell{{Text: row.title(), URL: row.link().URL}})
	}
	add := func(heading ui.Column, cell func(row) ui.Cell) {
		table.Columns = append(table.Columns, heading)
		for i, row := range rows {
			table.Rows[i] = append(table.Rows[i], cell(row))
		}
	}
	if k.table == catalog.LineItems { // whose id goes under its name, for lack of room
		for i, row := range rows {
			table.Rows[i][0].Note = row.Cells["advertiser"] + " · " + row.Cells["id"]
		}
		add(ui.Column{Title: "State"}, row.badge)
	}
	for _, name := range k.listed {
		column, _ := k.column(name)
		add(ui.Column{Title: label(column), Numeric: column.Numeric && column.Refers == ""}, func(row row) ui.Cell { return row.cell(r, column) })
	}
	if _, named := k.column("name"); named && k.table != catalog.LineItems || k.table == catalog.Videos {
		add(ui.Column{Title: "ID", Numeric: true}, func(row row) ui.Cell { return ui.Cell{Text: row.Cells["id"]} })
	}
	return table
}
