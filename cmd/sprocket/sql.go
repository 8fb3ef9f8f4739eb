package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
)

func sqlCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sql QUERY",
		Short:   "Run a read-only DuckDB query over all shards",
		Example: `  sprocket sql "SELECT date, sum(revenue) FROM delivery WHERE network_id = 1 GROUP BY ALL ORDER BY date"`,
		Args:    cobra.ExactArgs(1),
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := app.openHome(); err != nil {
			return err
		}
		return app.query(cmd.Context(), cmd.OutOrStdout(), *format, args[0])
	}
	return cmd
}

func (a *app) query(ctx context.Context, out io.Writer, format printer.Format, sql string) error {
	session, err := query.OpenWith(ctx, a.node, query.Options{Query: querylog.Query{Text: sql}})
	if err != nil {
		return err
	}
	defer session.Close()
	for _, name := range query.ExpiringTables(sql) {
		if lack := session.Kept.Lacks(name, 0); lack != nil {
			fmt.Fprintln(os.Stderr, "sprocket: warning:", lack)
		}
	}
	return session.Print(ctx, out, format, sql)
}
