package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/mapping"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/jobs/ingest"
	"example.com/sprocket/warehouse/catalog"
)

func logsImportCommand(app *app) *cobra.Command {
	var (
		importer    ingest.Importer
		mappingName string
		dryRun      bool
		format      = printer.Table
	)
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Store text logs, each file whole or not at all",
		Long: `Store text logs: CSV, TSV or xlsx, plain or gzip. What a row does not say of its
parties, price and shares comes from the catalog. A row that cannot be read or
stamped refuses its whole file, unless --rejects takes it.

With --mapping, the files are another system's CSV, JSON Lines or Parquet.

Importing a file again is safe: its records count as duplicates.`,
		Example: `  sprocket logs import june/*.csv.gz --rejects rejects.csv
  sprocket logs import --mapping google-ad-manager --dry-run transfer/Network*.gz`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if cmd.Flags().Changed("format") && !dryRun {
				return misusef("--format is that of the table that --dry-run prints: a file's own is told by its name, or by the mapping")
			}
			if importer.Rejects != "" {
				if err := ingest.CheckRejects(importer.Rejects, paths); err != nil {
					return misusef("--rejects: %w", err)
				}
			}
			if cmd.Flags().Changed("mapping") {
				if importer.Mapping, err = mapping.Load(mappingName); err != nil {
					return err
				}
			}
			open := app.createHome
			if dryRun {
				open = app.openHome
			}
			if err := open(); err != nil {
				return err
			}
			if importer.Catalog, err = app.catalog(cmd.Context()); err != nil {
				return err
			}
			if importer.Store, importer.TempDir = app.files, app.config.Home.Temp(); dryRun {
				return tryLogs(cmd, app, &importer, paths, format)
			}
			imported := map[int64]bool{}
			defer reportSetAside(cmd, app, imported)
			return importLogs(cmd, &importer, paths, func(path string, result ingest.Result) {
				imported[result.Number] = true
				fmt.Fprintf(cmd.OutOrStdout(), "%s: imported %s\n", path, describeImport(result, "set aside in "+importer.Rejects))
				if len(result.Placeholders) > 0 {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: added placeholders for %s\n", path, describeMissing(result.Placeholders))
				}
			})
		},
	}
	cmd.Flags().StringVar(&importer.Rejects, "rejects", "", "add faulty rows to this `FILE`, and import the rest")
	cmd.Flags().StringVar(&mappingName, "mapping", "", "read the files through the mapping in this `FILE`, or through google-ad-manager")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "store nothing, and show by month what the warehouse would gain")
	cmd.Flags().Var(&format, "format", "table, csv or json, for --dry-run")
	return cmd
}

// tryLogs prints what importing some files would come to. A refused file adds nothing.
func tryLogs(cmd *cobra.Command, app *app, importer *ingest.Importer, paths []string, format printer.Format) (err error) {
	trial, err := importer.StartTrial()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, trial.Close()) }()
	refusals := importLogs(cmd, importer, paths, func(path string, result ingest.Result) {
		cmd.PrintErrf("%s: would import %s\n", path, describeImport(result, "would be set aside"))
	})
	months, err := trial.Count(cmd.Context(), app.config)
	if err != nil {
		return err
	}
	if len(trial.Missing) > 0 {
		cmd.PrintErrf("would add placeholders for %s\n", describeMissing(trial.Missing))
	}
	if trial.SetAside > 0 {
		cmd.PrintErrf("would set aside %s, as the logs of their hours have expired\n", counted(trial.SetAside, "record"))
	}
	var rows [][]printer.Cell
	for _, m := range months {
		row, f := []printer.Cell{new(m.Start.Format("2006-01"))}, m.Fates
		for _, n := range []int64{
			f.Records, f.Counted, f.Duplicates, f.Expired, f.Invalid, m.Events[ad.Request], m.Events[ad.Impression], m.Events[ad.Complete], m.Events[ad.Click],
		} {
			row = append(row, new(strconv.FormatInt(n, 10)))
		}
		rows = append(rows, append(row, new(m.Gross.Fixed())))
	}
	const header = "month #records #counted #duplicates #expired #invalid #requests #impressions #completes #clicks #gross_revenue"
	return errors.Join(printRows(cmd.OutOrStdout(), format, header, rows), refusals)
}

// importLogs goes on past a refused file.
func importLogs(cmd *cobra.Command, importer *ingest.Importer, paths []string, report func(path string, result ingest.Result)) error {
	refused := 0
	for _, path := range paths {
		result, err := importLog(cmd.Context(), importer, path)
		cmd.PrintErr(result.Faults)
		switch {
		case err == nil:
			report(path, result)
			continue
		case cmd.Context().Err() != nil:
			return fmt.Errorf("interrupted while importing %s", path)
		case errors.Is(err, ingest.ErrFaultyRows):
			cmd.PrintErrf("%s: refused for %s; --rejects FILE would take the rest\n", path, counted(result.Faults.Rows, "faulty row"))
		default:
			cmd.PrintErrf("%v\n%s: nothing was imported\n", err, path)
		}
		refused++
	}
	if refused > 0 {
		return fmt.Errorf("%d of %s not imported", refused, counted(int64(len(paths)), "file"))
	}
	return nil
}

func importLog(ctx context.Context, importer *ingest.Importer, path string) (ingest.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return ingest.Result{}, err
	}
	defer file.Close()
	var source io.Reader = file
	if info, err := file.Stat(); err == nil && info.Size() > 0 && term.IsTerminal(int(os.Stderr.Fd())) {
		bar := progressbar.NewOptions64(info.Size(), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(path),
			progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		defer bar.Close()
		source = watchedFile{file, bar}
	}
	return importer.Import(ctx, source, path)
}

// watchedFile shows how much of a file has been read since it was last sought in.
type watchedFile struct {
	file *os.File
	bar  *progressbar.ProgressBar
}

func (w watchedFile) Read(p []byte) (int, error) { return w.show(w.file.Read(p)) }

func (w watchedFile) ReadAt(p []byte, at int64) (int, error) { return w.show(w.file.ReadAt(p, at)) }

func (w watchedFile) Seek(offset int64, whence int) (int64, error) {
	w.bar.Reset()
	return w.file.Seek(offset, whence)
}

func (w watchedFile) show(n int, err error) (int, error) {
	_ = w.bar.Add(n) // a bar that cannot be drawn is no reason to stop
	return n, err
}

func describeImport(result ingest.Result, rejected string) string {
	text := counted(result.Records, "record")
	if result.Records > 0 {
		text += fmt.Sprintf(", requested %s to %s UTC", result.First.Time().Format(time.DateOnly), result.Last.Time().Format(time.DateOnly))
	}
	if result.Dropped > 0 {
		text += fmt.Sprintf("; %s dropped by the mapping", counted(result.Dropped, "row"))
	}
	if result.Faults.Rows > 0 {
		text += fmt.Sprintf("; %s %s", counted(result.Faults.Rows, "row"), rejected)
	}
	return text
}

func describeMissing(missing ingest.Missing) string {
	var counts []string
	for _, table := range []catalog.Table{catalog.Sites, catalog.Videos, catalog.LineItems, catalog.Creatives} {
		if n := missing.Count(table); n > 0 {
			counts = append(counts, counted(n, table.Noun()))
		}
	}
	return english.WordSeries(counts, "and")
}

func logsMappingCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mapping NAME",
		Short:   "Print a shipped mapping, to read or to change",
		Example: "  sprocket logs mapping google-ad-manager > ours.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			text, err := mapping.Shipped(names[0])
			if err != nil {
				return misusef("%w", err)
			}
			_, err = cmd.OutOrStdout().Write(text)
			return err
		},
	}
}
