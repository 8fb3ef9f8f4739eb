package dags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
)

// export does the work of a sql task.
func (e *env) export(ctx context.Context, q scheduler.Query) (digest string, _ error) {
	session, err := query.OpenWith(ctx, e.node, query.Options{Query: querylog.Query{Text: q.Text, Start: q.Interval.Start, End: q.Interval.End}})
	if err != nil {
		return "", err
	}
	defer session.Close()
	if err := checkKept(session.Kept, q); err != nil {
		return "", err
	}
	result, err := session.Export(querylog.From(ctx, querylog.DAG), q.Text, q.Interval.Start, q.Interval.End)
	if err != nil {
		return "", err
	}
	write := result.WriteCSV
	if strings.EqualFold(filepath.Ext(q.Output), ".parquet") {
		write = result.WriteParquet
	}

	if err := writeOutput(ctx, q, result.Rows, func(out io.Writer) error { return write(ctx, out) }); err != nil {
		return "", err
	}
	return result.Digest, nil
}

// checkKept keeps a run over an interval that has expired from replacing its file with an empty one.
func checkKept(kept generation.Horizons, q scheduler.Query) error {
	for _, name := range query.ExpiringTables(q.Text) {
		zone := q.Zone // which is likely the networks'
		if name == table.AdRequests || name == table.ServedAds {
			zone = time.UTC
		}
		if err := kept.Lacks(name, table.DateOf(q.Interval.Start.In(zone))); err != nil {
			return fmt.Errorf("%w, so the task's file stays as it is", err)
		}
	}
	return nil
}

// writeOutput replaces a task's file, whole or not at all.
func writeOutput(ctx context.Context, q scheduler.Query, rows int64, write func(io.Writer) error) error {
	folder := filepath.Dir(q.Output)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(q.Output, renameio.WithTempDir(folder), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), ctx.Err()); err == nil {
		err = errors.Join(file.CloseAtomicallyReplace(), store.SyncDir(folder))
	}
	if err := errors.Join(err, file.Cleanup()); err != nil {
		return err
	}
	fmt.Fprintf(q.Log, "wrote %s, rows: %d\n", q.Output, rows)
	return nil
}
