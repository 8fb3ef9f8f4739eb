package querylog

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	"example.com/sprocket/internal/sqldb"
)

// Erase deletes the entries and results that hold any of some texts, such as a
// viewer's id in a query that gave no sign of being about viewers.
func (b *Book) Erase(ctx context.Context, texts ...string) error {
	var pairs []string
	for _, text := range texts {
		// As it stands in a comment, in a string of SQL, and in a report's options.
		pairs = append(pairs, text, "", strings.ReplaceAll(text, "'", "''"), "", url.QueryEscape(text), "")
	}
	remover := strings.NewReplacer(pairs...) // whose cost does not grow with their number
	holds := func(q Query) bool { return remover.Replace(q.Text) != q.Text }
	return b.db.Write(ctx, func(tx *sql.Tx) error {
		if !b.db.MySQL() { // or the rows would linger in the file's free pages
			if _, err := tx.ExecContext(ctx, `PRAGMA secure_delete = on`); err != nil {
				return err
			}
		}
		return errors.Join(deleteWhere(ctx, tx, "query_log", "entry", holds), deleteWhere(ctx, tx, "query_benchmark", "result", holds))
	})
}

func deleteWhere(ctx context.Context, tx *sql.Tx, table, column string, unwanted func(Query) bool) error {
	var (
		ids  []int64
		id   int64
		text []byte
	)
	err := sqldb.Each(ctx, tx, "SELECT id, "+column+" FROM "+table, nil, []any{&id, &text}, func() error {
		var query Query
		err := json.Unmarshal(text, &query)
		if unwanted(query) {
			ids = append(ids, id)
		}
		return err
	})
	for _, id := range ids {
		if err == nil {
			_, err = tx.ExecContext(ctx, "DELETE FROM "+table+" WHERE id = ?", id)
		}
	}
	return err
}
