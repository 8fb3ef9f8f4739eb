package catalog

import (
	"context"
	"fmt"
	"slices"

	"example.com/sprocket/internal/sqldb"
)

// row is a row as the database has it or will.
type row struct {
	table    *table
	values   []any // an int64, a string or nil for each column
	archived bool
	// revision is that of the last change or, in a file, the one that its editor saw.
	revision int64

	// The rest is for rows read from a file.
	place
	faulty uint32 // a bit for each column whose value is only a placeholder
	// unquoted has a bit for each column of free text that a spreadsheet may have taken for a value.
	unquoted uint32
}

func (r *row) id() int64 { return r.values[0].(int64) }

// liveKey returns the key that the row holds, or "" if it holds none or is nil.
func (r *row) liveKey() string {
	if r == nil || r.archived || r.table.key == 0 {
		return ""
	}
	return r.values[r.table.key].(string)
}

// number returns a column's value, or 0 if it is empty.
func (r *row) number(column string) int64 {
	n, _ := r.values[r.table.index(column)].(int64)
	return n
}

func (r *row) text(column string) string { return r.values[r.table.index(column)].(string) }

func (r *row) textSize() (bytes int) {
	for _, value := range r.values {
		text, _ := value.(string)
		bytes += len(text)
	}
	return bytes
}

func (r *row) isFaulty(column int) bool { return r.faulty&(1<<column) != 0 }

// sound reports whether none of the columns is faulty.
func (r *row) sound(columns []string) bool {
	return r.faulty == 0 || !slices.ContainsFunc(columns, func(name string) bool { return r.isFaulty(r.table.index(name)) })
}

// eachStored visits the rows that follow a WHERE. It may keep them.
func (t *table) eachStored(ctx context.Context, q sqldb.Querier, where string, args []any, visit func(*row) error) error {
	var archived bool
	var revision int64
	values := make([]any, len(t.columns))
	dest := append([]any{&archived, &revision}, pointers(values)...)
	query := fmt.Sprintf("SELECT archived <> 0, revision, %s FROM %s WHERE %s", quoted(t.columnNames()...), t.name, where)
	return sqldb.Each(ctx, q, query, args, dest, func() error {
		r := &row{table: t, values: make([]any, len(values)), archived: archived, revision: revision}
		for i, value := range values {
			r.values[i] = scanned(value)
		}
		return visit(r)
	})
}

// scanned returns a value of the driver's as a row holds it.
func scanned(value any) any {
	if text, ok := value.([]byte); ok { // as MySQL gives it
		return string(text)
	}
	return value
}
