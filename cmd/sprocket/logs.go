package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"example.com/sprocket/jobs/ingest"
	"example.com/sprocket/warehouse/arrivals"
)

func logsCommand(app *app) *cobra.Command {
	return group("logs", "Import, export, withdraw and compact logs",
		logsImportCommand(app), logsListCommand(app), logsWithdrawCommand(app), logsExportCommand(app), logsCompactCommand(app), logsMappingCommand())
}

// counted returns the likes of "1 row" and "2,000 rows".
func counted(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// openArrivals opens the home and its index of logs, which the caller closes.
func (a *app) openArrivals(ctx context.Context) (*arrivals.Index, error) {
	if err := a.openHome(); err != nil {
		return nil, err
	}
	return arrivals.OpenHome(ctx, a.config, a.files)
}

func logsExportCommand(app *app) *cobra.Command {
	var from, to dateFlag
	var output string
	var setAside bool
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write the stored logs as one text log, with their stamps",
		Example: "  sprocket logs export --from 2026-06-01 --to 2026-06-30 --output june.csv.gz",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !to.IsZero() && to.Before(from.Time) {
				return misusef("--to %s is before --from %s", &to, &from)
			}
			index, err := app.openArrivals(cmd.Context())
			if err != nil {
				return err
			}
			defer index.Close()
			export := ingest.Export
			if setAside {
				export = ingest.ExportSetAside
			}
			var gaps ingest.Gaps
			err = writeOutput(output, cmd.OutOrStdout(), func(out io.Writer) (err error) {
				gaps, err = export(cmd.Context(), app.files, index, ingest.Dates{From: from.Time, To: to.Time}, out)
				return err
			})
			for _, skipped := range gaps.Damage {
				cmd.PrintErrln(skipped)
			}
			if len(gaps.Expired) > 0 {
				first, last := datesOf(gaps.Expired, 0)
				cmd.PrintErrf("left out %s from %s to %s, whose logs have expired\n", counted(int64(len(gaps.Expired)), "hour"), first, last)
			}
			if err == nil && len(gaps.Damage) > 0 {
				return fmt.Errorf("the logs are damaged in %s; everything else was written", counted(int64(len(gaps.Damage)), "place"))
			}
			return err
		},
	}
	cmd.Flags().Var(&from, "from", "first UTC date of requests (default: the earliest)")
	cmd.Flags().Var(&to, "to", "last UTC date of requests (default: the latest)")
	cmd.Flags().StringVar(&output, "output", "", "write to this `FILE` instead of stdout, compressed if it ends in .gz")
	cmd.Flags().BoolVar(&setAside, "set-aside", false, "write only the records that came after their hours' logs had expired")
	return cmd
}

// writeOutput writes to stdout if path is empty. A file is replaced only once it is whole.
func writeOutput(path string, stdout io.Writer, write func(io.Writer) error) error {
	if path == "" {
		return write(stdout)
	}
	if filepath.Ext(path) == ".gz" {
		plain := write
		write = func(out io.Writer) error {
			packed := gzip.NewWriter(out)
			if err := plain(packed); err != nil {
				return err
			}
			return packed.Close()
		}
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() { // a device, pipe or link must stay one
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}
