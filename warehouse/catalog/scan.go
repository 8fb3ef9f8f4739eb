package catalog

import (
	"context"
	"database/sql"
)

// scan visits every row of a table in order of id, archived ones too, with the
// named columns as text. The slice is reused; its strings may be kept.
func (c *Catalog) scan(ctx context.Context, tx *sql.Tx, table Table, columns []string, visit func(id int64, cells []string) error) error {
	var id int64
	cells := make([]string, len(columns))
	dest := []any{&id}
	for i := range cells {
		dest = append(dest, &cells[i])
	}
	query := "SELECT " + quoted(append([]string{"id"}, columns...)...) + " FROM " + string(table) + " ORDER BY id"
	return eachRow(ctx, tx, query, nil, dest, func() error { return visit(id, cells) })
}
