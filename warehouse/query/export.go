package query

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/printer"
)

// Export is the result of a query, held by its session.
type Export struct {
	session *Session
	Rows    int64
	// Digest identifies the columns and rows, in whatever order the rows come.
	Digest string
}

// Export runs one query, binding to each $name in it the value of that name. A
// session has one export.
func (s *Session) Export(ctx context.Context, query string, values map[string]any) (*Export, error) {
	args, err := s.arguments(ctx, query, values)
	if err != nil {
		return nil, err
	}
	if _, err := s.db.ExecContext(ctx, "CREATE TEMP TABLE exported AS\n"+query, args...); err != nil {
		return nil, err
	}
	// The rows' hashes are cut down and made signed, as DuckDB would add them as doubles.
	var columns, sum string
	e := &Export{session: s}
	err = s.db.QueryRowContext(ctx, `
		SELECT (SELECT list([column_name, column_type])::VARCHAR FROM (DESCRIBE exported)), count(*),
			coalesce(sum((md5_number(to_json([UNPACK(COLUMNS(*)::VARCHAR)])::VARCHAR) >> 48)::HUGEINT), 0)::VARCHAR
		FROM exported`).Scan(&columns, &e.Rows, &sum)
	e.Digest = fmt.Sprintf("%x", xxh3.HashString128(columns+sum).Bytes())
	return e, err
}

// arguments checks that a text is one query, and returns the values that it names.
func (s *Session) arguments(ctx context.Context, query string, values map[string]any) (args []any, _ error) {
	err := s.prepare(ctx, query, func(statement *duckdb.Stmt) error {
		for i := range statement.NumInput() {
			name, err := statement.ParamName(i + 1)
			if err != nil {
				return err
			}
			value, ok := values[strings.ToLower(name)]
			if !ok {
				return fmt.Errorf("$%s has no value", name)
			}
			args = append(args, sql.Named(name, value))
		}
		return nil
	})
	return args, err
}

// WriteCSV writes the rows as [Session.Print] does.
func (e *Export) WriteCSV(ctx context.Context, out io.Writer) error {
	return e.session.Print(ctx, out, printer.CSV, "FROM exported")
}

// WriteParquet writes the rows with their types.
func (e *Export) WriteParquet(ctx context.Context, out io.Writer) error {
	s := e.session
	// DuckDB would round 128-bit integers, which every sum of counts is, to doubles.
	var columns string
	err := s.db.QueryRowContext(ctx, `
		SELECT string_agg(format('"{0}"::{1} AS "{0}"', replace(column_name, '"', '""'), exact), ', ')
		FROM (SELECT column_name, regexp_replace(column_type, '\bU?HUGEINT\b', 'DECIMAL(38, 0)', 'g') AS exact FROM (DESCRIBE exported))`,
	).Scan(&columns)
	// The one folder in which a session may write.
	path := filepath.Join(s.spillDir, "export.parquet")
	if err := errors.Join(err, os.MkdirAll(s.spillDir, 0o750)); err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, fmt.Sprintf("COPY (SELECT %s FROM exported) TO %s (FORMAT parquet)", columns, literal(path))); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}
