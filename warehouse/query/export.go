package query

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/warehouse/querylog"
)

// Export is the result of a query, held by its session.
type Export struct {
	*Result
	session *Session
	Digest  string // see [Result.Digest]
}

// Export runs one query, with an interval as its $start and $end, and logs it. A
// session has one export.
func (s *Session) Export(ctx context.Context, query string, start, end time.Time) (*Export, error) {
	logged := querylog.Query{Kind: querylog.SQL, Text: query, Start: start, End: end}
	timer := s.log.Start(ctx, logged)
	rows, err := s.Run(ctx, logged)
	if timer.Finish(rows, err); err != nil {
		return nil, err
	}
	result := &Result{database: s.database, conn: s.conn, Rows: rows}
	digest, err := result.Digest(ctx)
	return &Export{Result: result, session: s, Digest: digest}, err
}

// Run runs a query of SQL, in place of the session's export, and returns how many rows it has.
func (s *Session) Run(ctx context.Context, query querylog.Query) (rows int64, _ error) {
	args, err := s.arguments(ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := s.database.hold(ctx, s.conn, query.Text, args...)
	return result.Rows, err
}

// Plan returns how DuckDB would run a query of SQL.
func (s *Session) Plan(ctx context.Context, query querylog.Query) (string, error) {
	args, err := s.arguments(ctx, query)
	if err != nil {
		return "", err
	}
	return explain(ctx, s.conn, query.Text, args...)
}

// arguments checks that a text is one query, and returns the values that it names.
func (s *Session) arguments(ctx context.Context, query querylog.Query) (args []any, _ error) {
	values := map[string]time.Time{"start": query.Start, "end": query.End}
	err := s.prepare(ctx, query.Text, func(statement *duckdb.Stmt) error {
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
	return e.session.print(ctx, out, printer.CSV, "FROM held", func() {})
}
