// Package query shows the warehouse to DuckDB: to queries run here, and through
// a file of views to any other client.
package query

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/querylog"
)

// Session reads the generation that was live when it was opened. It keeps
// queries from changing or reading any other file by mistake, but is no sandbox.
type Session struct {
	database *Database
	conn     *sql.Conn
	log      *querylog.Log
	// fill is the script of [defineViews] that waits until the session's one query has been checked.
	fill string
	// Kept says what retention has left of the tables.
	Kept generation.Horizons
}

// Options narrow a session.
type Options struct {
	// Memory is the limit of [OpenDatabase].
	Memory config.Bytes
	// Network, unless 0, is the only one whose rollups will be asked for. Others'
	// rows may then be missing, and the node need only hold its shard.
	Network int64
	// Party, unless 0, is the seller, owner or distributor in all the sales that will be asked for.
	// Other rows of sales may then be missing.
	Party int64
	// Views, unless nil, are the only tables that will be asked for. The others are
	// neither made nor read, which is most of opening.
	Views []string
	// From and To, unless To is 0, are the first and last date whose rows will be asked for.
	From, To table.Date
	// Query, if it has a text, is the only one that will be printed, exported, run or planned.
	// It stands for the options above, but for Memory.
	Query querylog.Query
}

// Open starts a session on a node.
func Open(ctx context.Context, n *node.Node) (*Session, error) { return OpenWith(ctx, n, Options{}) }

// OpenWith is Open with options.
func OpenWith(ctx context.Context, n *node.Node, options Options) (*Session, error) {
	live, err := n.Live(ctx)
	if err != nil {
		return nil, err
	}
	s := &Session{log: querylog.New(n.Settings), Kept: live.Kept}
	if s.database, err = OpenDatabase(ctx, n, options.Memory); err != nil {
		return nil, err
	}
	if s.conn, err = s.database.conn(ctx); err != nil {
		return nil, errors.Join(err, s.database.Close())
	}
	if err := s.createViews(ctx, n, live, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Session) createViews(ctx context.Context, n *node.Node, g generation.Generation, options Options) error {
	selected := selection{views: options.Views, dates: everyDate, party: options.Party}
	if options.Network != 0 {
		selected.networks = []int64{options.Network}
	}
	if options.To != 0 {
		selected.dates = between(options.From, options.To)
	}
	if options.Query.Text != "" {
		selected = s.narrow(ctx, options.Query)
	}
	create, fill, err := defineViews(ctx, n, g, selected)
	if err != nil {
		return err
	}
	if options.Query.Text != "" {
		s.fill, fill = fill, ""
	}
	_, err = s.conn.ExecContext(ctx, "BEGIN;"+create+fill+"COMMIT")
	return err
}

// Close ends the session.
func (s *Session) Close() error {
	defer s.log.Close()
	return errors.Join(s.conn.Close(), s.database.Close())
}

var explainPrefix = regexp.MustCompile(`(?i)^\s*explain(\s+analy[sz]e)?\s`)

// Explains reports whether a query asks for a plan.
func Explains(query string) bool { return explainPrefix.MatchString(query) }

// Print runs one query, or explains it, prints its rows, and logs it.
func (s *Session) Print(ctx context.Context, out io.Writer, format printer.Format, query string) error {
	var rows int64
	timer := s.log.Start(ctx, querylog.Query{Kind: querylog.SQL, Text: query})
	err := s.print(ctx, out, format, query, func() { // no row comes until all are ready
		timer.Stop()
		rows++
	})
	timer.Finish(rows, err)
	return err
}

func (s *Session) print(ctx context.Context, out io.Writer, format printer.Format, query string, onRow func()) error {
	explain := explainPrefix.FindString(query)
	query = query[len(explain):]
	columns, asText, err := s.describe(ctx, query)
	if err != nil {
		return err
	}
	if explain != "" {
		columns, asText = []printer.Column{{Name: "explain_key"}, {Name: "explain_value"}}, []string{"*"}
	}
	// DuckDB spells the values, exactly and whatever their types.
	query = fmt.Sprintf("%s SELECT %s FROM query(%s)", explain, strings.Join(asText, ", "), Literal(query))
	p := printer.New(out, format, columns)
	visit := func(row []printer.Cell) error {
		onRow()
		return p.Print(row)
	}
	switch {
	case explain != "":
		err = eachRow(ctx, s.conn, query, len(columns), asCells(len(columns), visit))
	case format == printer.Table: // one row more than fits, which it refuses
		err = eachRow(ctx, s.conn, fmt.Sprint(query, " LIMIT ", printer.MaxTableRows+1), len(columns), asCells(len(columns), visit))
	default:
		err = s.stream(ctx, query, visit)
	}
	if err != nil {
		return err
	}
	return p.Close()
}

// errNotAQuery is also for a PIVOT that leaves its values to be found, for which DuckDB would create a type.
var errNotAQuery = errors.New("the warehouse is read-only: give one SELECT statement, or a PIVOT that lists its values with IN")

// describe checks a query without running it, and returns its columns with an
// expression for each as text.
func (s *Session) describe(ctx context.Context, query string) (columns []printer.Column, asText []string, err error) {
	err = s.prepare(ctx, query, func(statement *duckdb.Stmt) (err error) {
		columns, asText, err = columnsOf(statement)
		return err
	})
	return columns, asText, err
}

// prepare checks that a text is one query, has a function look at it, and readies the views for it.
func (s *Session) prepare(ctx context.Context, query string, inspect func(*duckdb.Stmt) error) error {
	err := s.conn.Raw(func(driverConn any) error {
		// Unlike PrepareContext, this runs none of several statements.
		prepared, err := driverConn.(*duckdb.Conn).Prepare(query)
		if fault, ok := errors.AsType[*duckdb.Error](err); ok {
			return fault
		} else if err != nil {
			return errNotAQuery
		}
		defer prepared.Close()
		statement := prepared.(*duckdb.Stmt)
		if kind, err := statement.StatementType(); err != nil || kind != duckdb.STATEMENT_TYPE_SELECT {
			return errors.Join(errNotAQuery, err)
		}
		return inspect(statement)
	})
	if err != nil || s.fill == "" {
		return err
	}
	if _, err = s.conn.ExecContext(ctx, s.fill); err == nil {
		s.fill = ""
	}
	return err
}

func columnsOf(statement *duckdb.Stmt) (columns []printer.Column, asText []string, err error) {
	count, err := statement.ColumnCount()
	if err != nil {
		return nil, nil, err
	}
	for i := range count {
		name, nameErr := statement.ColumnName(i)
		kind, kindErr := statement.ColumnType(i)
		if err := errors.Join(nameErr, kindErr); err != nil {
			return nil, nil, err
		}
		column, expression := printer.Column{Name: name}, "#%d::VARCHAR"
		switch kind {
		case duckdb.TYPE_LIST, duckdb.TYPE_ARRAY, duckdb.TYPE_STRUCT, duckdb.TYPE_MAP:
			column.Literal, expression = true, "to_json(#%d)::VARCHAR"
		case duckdb.TYPE_BOOLEAN, duckdb.TYPE_DECIMAL, duckdb.TYPE_FLOAT, duckdb.TYPE_DOUBLE, duckdb.TYPE_BIGNUM,
			duckdb.TYPE_TINYINT, duckdb.TYPE_SMALLINT, duckdb.TYPE_INTEGER, duckdb.TYPE_BIGINT, duckdb.TYPE_HUGEINT,
			duckdb.TYPE_UTINYINT, duckdb.TYPE_USMALLINT, duckdb.TYPE_UINTEGER, duckdb.TYPE_UBIGINT, duckdb.TYPE_UHUGEINT:
			column.Literal = true
		}
		columns, asText = append(columns, column), append(asText, fmt.Sprintf(expression+" AS c%[1]d", i+1))
	}
	return columns, asText, nil
}
