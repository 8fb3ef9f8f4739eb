package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// IsBookkeeping reports whether a table only says which migrations have run.
func IsBookkeeping(table string) bool { return strings.HasSuffix(table, "_migrations") }

// Tables returns the names of all tables.
func (db *DB) Tables(ctx context.Context) ([]string, error) {
	query := `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY name`
	if db.MySQL() {
		query = `SHOW TABLES`
	}
	return Column[string](ctx, db, query)
}

// Content identifies a table's rows, in whatever order and whichever kind of database.
type Content struct {
	Rows int64  `json:"rows"`
	Sum  uint64 `json:"sum,string"`
}

// Contents reads tables at one moment.
func (db *DB) Contents(ctx context.Context, tables []string) (contents map[string]Content, err error) {
	err = db.Read(ctx, func(tx *sql.Tx) error {
		contents, err = contentsOf(ctx, tx, tables)
		return err
	})
	return contents, err
}

func contentsOf(ctx context.Context, tx *sql.Tx, tables []string) (_ map[string]Content, err error) {
	contents := map[string]Content{}
	for _, table := range tables {
		if contents[table], err = contentOf(ctx, tx, table); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func contentOf(ctx context.Context, tx *sql.Tx, table string) (c Content, _ error) {
	var text []byte
	err := eachRow(ctx, tx, table, func(row []any) error {
		text = text[:0]
		for _, cell := range row {
			switch value := cell.(type) {
			case int64:
				text = append(strconv.AppendInt(text, value, 10), ',')
			case string:
				text = append(append(strconv.AppendInt(text, int64(len(value)), 10), ':'), value...)
			case []byte:
				text = append(append(strconv.AppendInt(text, int64(len(value)), 10), ':'), value...)
			default:
				text = fmt.Appendf(text, "%v,", value)
			}
		}
		c.Rows, c.Sum = c.Rows+1, c.Sum+xxh3.Hash(text)
		return nil
	})
	return c, err
}

func quoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func eachRow(ctx context.Context, tx *sql.Tx, table string, visit func([]any) error) error {
	rows, err := tx.QueryContext(ctx, "SELECT * FROM "+quoted(table))
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	row, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		into[i] = &row[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Replace gives tables the rows that they have in a database of the same schema.
// It reads them back, and changes nothing unless all have the expected content.
func (db *DB) Replace(ctx context.Context, from *DB, expected map[string]Content) error {
	return from.Read(ctx, func(source *sql.Tx) error {
		return db.Write(ctx, func(target *sql.Tx) error {
			for table, want := range expected {
				if err := db.replaceTable(ctx, source, target, table, want); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (db *DB) replaceTable(ctx context.Context, source, target *sql.Tx, table string, want Content) error {
	if err := db.copyTable(ctx, source, target, table); err != nil {
		return fmt.Errorf("table %s: %w", table, err)
	}
	got, err := contentOf(ctx, target, table)
	if err == nil && got != want {
		return fmt.Errorf("table %s did not arrive as it was first read", table)
	}
	return err
}

// A statement is sent once it has this many values or bytes, far below either database's limits.
const (
	insertValues = 10_000
	insertBytes  = 1 << 20
	// SQLite's driver takes time in the square of a statement's values.
	insertValuesOfSQLite = 100
)

// blobsOf reports which of a table's columns hold bytes in SQLite.
func blobsOf(ctx context.Context, tx *sql.Tx, table string) (blobs []bool, _ error) {
	rows, err := tx.QueryContext(ctx, "SELECT * FROM "+quoted(table)+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	for _, column := range columns {
		blobs = append(blobs, column.DatabaseTypeName() == "BLOB")
	}
	return blobs, cmp.Or(err, rows.Err())
}

func (db *DB) copyTable(ctx context.Context, source, target *sql.Tx, table string) error {
	most := insertValues
	if !db.MySQL() {
		most = insertValuesOfSQLite
	}
	blobs, err := blobsOf(ctx, target, table)
	if err != nil {
		return err
	}
	if _, err := target.ExecContext(ctx, "DELETE FROM "+quoted(table)); err != nil {
		return err
	}
	var values []any
	var rows, bytes int
	flush := func() error {
		if rows == 0 {
			return nil
		}
		row := "(?" + strings.Repeat(",?", len(values)/rows-1) + ")"
		_, err := target.ExecContext(ctx, "INSERT INTO "+quoted(table)+" VALUES "+strings.Join(slices.Repeat([]string{row}, rows), ","), values...)
		values, rows, bytes = values[:0], 0, 0
		return err
	}
	err = eachRow(ctx, source, table, func(row []any) error {
		if len(row) != len(blobs) {
			return errors.New("its columns differ in the two databases")
		}
		for i, cell := range row {
			switch value := cell.(type) {
			case string:
				bytes += len(value)
			case []byte:
				if bytes += len(value); !db.MySQL() && !blobs[i] { // MySQL's driver gives text as bytes, which SQLite would never find equal to text
					cell = string(value)
				} else if value == nil { // how SQLite's driver gives an empty blob, which is not NULL
					cell = []byte{}
				}
			}
			values = append(values, cell)
		}
		if rows++; len(values) < most && bytes < insertBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
