package query

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/internal/sqldb"
)

// Result is the rows of a query, in a temporary table. The driver would hold all
// of a result in memory; a table spills, and can be read a page at a time.
type Result struct {
	database *Database
	conn     *sql.Conn // whose table is named held
	query    string
	Rows     int64
}

// Hold runs a query. Close the result.
func (d *Database) Hold(ctx context.Context, query string) (*Result, error) {
	conn, err := d.conn(ctx)
	if err != nil {
		return nil, err
	}
	result, err := d.hold(ctx, conn, query)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return result, nil
}

func (d *Database) hold(ctx context.Context, conn *sql.Conn, query string, args ...any) (*Result, error) {
	r := &Result{database: d, conn: conn, query: query}
	return r, conn.QueryRowContext(ctx, "CREATE OR REPLACE TEMP TABLE held AS\n"+query, args...).Scan(&r.Rows)
}

// Plan returns how DuckDB would run the query of a result that [Database.Hold] made.
func (r *Result) Plan(ctx context.Context) (string, error) { return explain(ctx, r.conn, r.query) }

func explain(ctx context.Context, conn *sql.Conn, query string, args ...any) (plan string, _ error) {
	var title string
	err := conn.QueryRowContext(ctx, "EXPLAIN\n"+query, args...).Scan(&title, &plan)
	return plan, err
}

// Close frees the rows.
func (r *Result) Close() error {
	_, err := r.conn.ExecContext(context.Background(), "DROP TABLE held")
	return errors.Join(err, r.conn.Close())
}

// Each calls visit for each row in order, with the values of some expressions of text.
// It reuses the cells. It reads a page ahead, so that printing overlaps the driver's work.
func (r *Result) Each(ctx context.Context, expressions []string, visit func([]printer.Cell) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pages := make(chan []any)
	var readErr, visitErr error
	go func() {
		defer close(pages)
		for first := int64(-pageRows / 2); max(first, 0) < r.Rows && readErr == nil; first += pageRows {
			var page []any
			if page, readErr = r.page(ctx, expressions, max(first, 0), min(first+pageRows, r.Rows)); readErr == nil {
				pages <- page
			}
		}
	}()
	visitValues := asCells(len(expressions), visit)
	for page := range pages { // to the end, so that the connection is free on return
		for row := range slices.Chunk(page, len(expressions)) {
			if visitErr != nil {
				break
			}
			if visitErr = visitValues(row); visitErr != nil {
				stop()
			}
		}
	}
	return cmp.Or(visitErr, readErr)
}

// pageRows is one of DuckDB's row groups. A thread reads a group, so each page takes half of two, which keeps two at work.
const pageRows = 122_880

// page returns the values of some rows, end to end.
func (r *Result) page(ctx context.Context, expressions []string, first, end int64) ([]any, error) {
	values := make([]any, 0, int(end-first)*len(expressions))
	query := fmt.Sprintf("SELECT %s FROM held WHERE rowid >= %d AND rowid < %d", strings.Join(expressions, ", "), first, end)
	err := eachRow(ctx, r.conn, query, len(expressions), func(row []any) error {
		values = append(values, row...)
		return nil
	})
	return values, err
}

func eachRow(ctx context.Context, conn *sql.Conn, query string, columns int, visit func([]any) error) error {
	values, targets := make([]any, columns), make([]any, columns)
	for i := range values {
		targets[i] = &values[i] // for which Scan needs no reflection
	}
	return sqldb.Each(ctx, conn, query, nil, targets, func() error { return visit(values) })
}

// asCells returns a function that visits a row of texts and NULLs, always with the same cells.
func asCells(columns int, visit func([]printer.Cell) error) func([]any) error {
	cells, texts := make([]printer.Cell, columns), make([]string, columns)
	return func(values []any) error {
		for i, value := range values {
			if cells[i] = nil; value != nil {
				texts[i], cells[i] = value.(string), &texts[i]
			}
		}
		return visit(cells)
	}
}

// Digest identifies the columns and rows, in whatever order the rows come.
func (r *Result) Digest(ctx context.Context) (string, error) {
	// The rows' hashes are cut down and made signed, as DuckDB would add them as doubles.
	var columns, sum string
	err := r.conn.QueryRowContext(ctx, `
		SELECT (SELECT list([column_name, column_type])::VARCHAR FROM (DESCRIBE held)),
			coalesce(sum((md5_number(to_json([UNPACK(COLUMNS(*)::VARCHAR)])::VARCHAR) >> 48)::HUGEINT), 0)::VARCHAR
		FROM held`).Scan(&columns, &sum)
	return fmt.Sprintf("%x", xxh3.HashString128(columns+sum).Bytes()), err
}

// WriteParquet writes the rows with their types.
func (r *Result) WriteParquet(ctx context.Context, out io.Writer) error {
	// DuckDB would round 128-bit integers, which every sum of counts is, to doubles.
	var columns string
	err := r.conn.QueryRowContext(ctx, `
		SELECT string_agg(format('"{0}"::{1} AS "{0}"', replace(column_name, '"', '""'), exact), ', ')
		FROM (SELECT column_name, regexp_replace(column_type, '\bU?HUGEINT\b', 'DECIMAL(38, 0)', 'g') AS exact FROM (DESCRIBE held))`,
	).Scan(&columns)
	if err != nil {
		return err
	}
	return r.database.copyOut(out, ".parquet", func(path string) error {
		_, err := r.conn.ExecContext(ctx, fmt.Sprintf("COPY (SELECT %s FROM held) TO %s (FORMAT parquet)", columns, Literal(path)))
		return err
	})
}
