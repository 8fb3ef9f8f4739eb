package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/sprocket/internal/sqldb"
)

// Record is a row as people see it.
type Record struct {
	Table Table
	ID    int64
	Name  string
	// Revision is that of the last write to change it. An edit says which it has seen.
	Revision uint32
	Archived bool
	// Owner is the network whose row it is, and Writable whether the actor may change it.
	Owner    int64
	Writable bool
	// Cells has each column's value as a file does.
	Cells map[string]string
}

// Column describes a column of a table.
type Column struct {
	Name     string
	Optional bool
	Numeric  bool
	Choices  []string // if it holds one of a few keywords
	Refers   Table    // if it holds the id of another row
}

// Columns returns a table's columns, the id first.
func (t Table) Columns() (columns []Column) {
	for _, c := range t.table().columns {
		columns = append(columns, Column{c.name, c.optional, c.format != nil, c.choices, c.refers})
	}
	return columns
}

// Belonging returns the column that holds a row's network or, for a part, its parent.
func (t Table) Belonging() Column { return t.Columns()[t.table().belonging()] }

func (t Table) table() *table {
	return tables[slices.IndexFunc(tables, func(other *table) bool { return other.name == t })]
}

// name returns what the row is called.
func (r *row) name() string {
	for _, column := range []string{"name", "title"} {
		if r.table.index(column) >= 0 {
			return r.text(column)
		}
	}
	return fmt.Sprintf("%s %d", r.table.name.Noun(), r.id())
}

// ErrNotFound means that there is no such row, or none that the actor may see.
var ErrNotFound = errors.New("there is no such row")

// Record returns one row, live or archived.
func (c *Catalog) Record(ctx context.Context, table Table, id int64) (Record, error) {
	return c.actor.record(ctx, c.db, table.table(), id)
}

func (a Actor) record(ctx context.Context, q sqldb.Querier, t *table, id int64) (Record, error) {
	switch records, err := a.records(ctx, q, t, "id = ?", id); {
	case err != nil:
		return Record{}, err
	case len(records) == 0:
		return Record{}, ErrNotFound
	default:
		return records[0], nil
	}
}

// records returns those of the rows after a WHERE that the actor may see.
func (a Actor) records(ctx context.Context, q sqldb.Querier, t *table, where string, args ...any) (records []Record, _ error) {
	r := &row{table: t, values: make([]any, len(t.columns))}
	record := Record{Table: t.name}
	query := fmt.Sprintf("SELECT revision, archived <> 0, %s, %s FROM %s WHERE %s AND %s",
		t.ownerSQL(), quoted(t.columnNames()...), t.name, t.visibleTo(a.Network), where)
	err := sqldb.Each(ctx, q, query, args, append([]any{&record.Revision, &record.Archived, &record.Owner}, pointers(r.values)...), func() error {
		record.Cells = make(map[string]string, len(t.columns))
		for i, c := range t.columns {
			r.values[i] = scanned(r.values[i])
			record.Cells[c.name] = c.cell(r.values[i])
		}
		record.ID, record.Name, record.Writable = r.id(), r.name(), a.mayWrite(t, record.Owner)
		records = append(records, record)
		return nil
	})
	return records, err
}
