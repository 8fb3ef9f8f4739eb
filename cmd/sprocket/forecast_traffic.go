package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/jobs/forecast/traffic"
)

// mostDays is as far as a file's series are projected.
const mostDays = 366

type trafficOptions struct {
	format               *printer.Format
	network              int64
	days                 int
	history, adjustments string
	intervals            bool
}

func trafficCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "traffic",
		Short: "Project each network's requests, or the series in a file",
		Long: `Print the requests that the last forecast expects on each network's sites, by
day. Four days in five should fall between low and high.

With --history, project the hourly or daily series in a file of series,
timestamp and value instead, each from its own end, and print the same columns,
as CSV unless --format is given. That needs no home.`,
		Example: `  sprocket forecast traffic --network 1 --days 14
  sprocket forecast traffic --history views.csv --days 7 --intervals`,
		Args: cobra.NoArgs,
	}
	o := trafficOptions{format: formatFlag(cmd)}
	cmd.Flags().Int64Var(&o.network, "network", 0, "only the network with this `ID`")
	cmd.Flags().IntVar(&o.days, "days", forecast.Horizon, "how many days to project")
	cmd.Flags().StringVar(&o.history, "history", "", "project the series in this `FILE`")
	cmd.Flags().StringVar(&o.adjustments, "adjustments", "", "with --history, apply the adjustments in this `FILE`")
	cmd.Flags().BoolVar(&o.intervals, "intervals", false, "with --history, add the columns low and high")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch ofFile := cmd.Flags().Changed("history"); {
		case o.days < 1 || o.days > mostDays || !ofFile && o.days > forecast.Horizon:
			return misusef("--days must be from 1 to %d, or to %d with --history", forecast.Horizon, mostDays)
		case ofFile && o.network != 0:
			return misusef("--network is for a home's forecast, not for --history")
		case !ofFile && o.adjustments != "":
			return misusef("--adjustments is for --history; 'sprocket forecast adjust' gives them to a home")
		case !ofFile:
			return app.printTraffic(cmd, o)
		case !cmd.Flags().Changed("format"):
			*o.format = printer.CSV
		}
		return projectFile(cmd.OutOrStdout(), o)
	}
	return cmd
}

func (a *app) printTraffic(cmd *cobra.Command, o trafficOptions) error {
	return a.readForecast(cmd, o.network, func(reader *forecast.Reader) error {
		days, err := reader.Traffic(cmd.Context(), o.network)
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		shown := map[int64]int{}
		for _, d := range days {
			if shown[d.Network]++; shown[d.Network] <= o.days {
				rows = append(rows, cellsOf(d.Network, d.Date, d.Requests, d.Low, d.High))
			}
		}
		return printRows(cmd.OutOrStdout(), *o.format, "#network_id date #requests #low #high", rows)
	})
}

func readFile[T any](path string, read func(io.Reader, string) (T, error)) (content T, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return content, err
	}
	defer file.Close()
	return read(file, path)
}

// projectFile prints the series that can be projected, and then fails if any cannot.
func projectFile(out io.Writer, o trafficOptions) error {
	histories, err := readFile(o.history, traffic.ReadHistory)
	if err != nil {
		return err
	}
	var adjustments traffic.Adjustments
	if o.adjustments != "" {
		if adjustments, err = readFile(o.adjustments, traffic.ReadAdjustments); err != nil {
			return err
		}
	}
	for _, a := range adjustments {
		if a.Series != "" && !slices.ContainsFunc(histories, func(h traffic.History) bool { return h.Name == a.Series }) {
			return fmt.Errorf("%s adjusts the series %s, which %s lacks", o.adjustments, sheet.Quote(a.Series), o.history)
		}
	}

	columns := []printer.Column{{Name: "series"}, {Name: "timestamp"}, {Name: "value", Literal: true}}
	if o.intervals {
		columns = append(columns, printer.Column{Name: "low", Literal: true}, printer.Column{Name: "high", Literal: true})
	}
	p := printer.New(out, *o.format, columns)
	var short []error
	for _, h := range histories {
		model, err := traffic.Fit(h.Series, adjustments)
		if err != nil {
			short = append(short, fmt.Errorf("series %s has %w", sheet.Quote(h.Name), err))
			continue
		}
		last := h.Points[len(h.Points)-1].Time
		for t, end := last.Add(h.Step), last.AddDate(0, 0, o.days); !t.After(end); t = t.Add(h.Step) {
			e := model.At(t)
			if err := p.Print(printer.Row(h.Name, h.Format(t), amount(e.Value), amount(e.Low), amount(e.High))[:len(columns)]); err != nil {
				return err
			}
		}
	}
	if len(short) < len(histories) {
		err = p.Close()
	}
	return errors.Join(err, errors.Join(short...))
}

// amount keeps decimals only where they matter.
func amount(value float64) string {
	switch {
	case value >= 1000:
		value = math.Round(value)
	case value >= 1:
		value = math.Round(value*100) / 100
	default:
		value = math.Round(value*1e6) / 1e6
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// forecaster opens the home for a command that tells the forecast something.
func (a *app) forecaster(cmd *cobra.Command) (job forecast.Job, err error) {
	if err := a.createHome(); err != nil {
		return job, err
	}
	job.Config, job.Files = a.config, a.files
	job.Catalog, err = a.catalog(cmd.Context())
	return job, err
}

const nextForecast = "The next forecast uses them; 'sprocket run forecast' makes one now."

func seedCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "seed FILE",
		Short: "Load networks' traffic from before the logs",
		Long: `Load hourly or daily counts of ad requests from before the logs, so that a new
installation can forecast at once. The file has the columns series (a network's
id or name), timestamp (on its clock) and value. It replaces what those networks
were seeded with before.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			histories, err := readFile(args[0], traffic.ReadHistory)
			if err != nil {
				return err
			}
			job, err := app.forecaster(cmd)
			if err != nil {
				return err
			}
			if err := job.Seed(cmd.Context(), histories); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Seeded the counts of %s. %s\n", counted(int64(len(histories)), "network"), nextForecast)
			return err
		},
	}
}

func adjustCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adjust [FILE]",
		Short: "Tell the forecast of a final or a premiere, or list what it was told",
		Long: `Replace all adjustments with those in a file, or list them in the same columns:
series (a network's id or name; empty for all), start and end (dates, inclusive,
or times on the network's clock), factor (2 doubles the traffic) and note.`,
		Args: cobra.MaximumNArgs(1),
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return app.listAdjustments(cmd, *format)
		}
		adjustments, err := readFile(args[0], traffic.ReadAdjustments)
		if err != nil {
			return err
		}
		job, err := app.forecaster(cmd)
		if err != nil {
			return err
		}
		if err := job.Adjust(cmd.Context(), adjustments); err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Stored %s. %s\n", counted(int64(len(adjustments)), "adjustment"), nextForecast)
		return err
	}
	return cmd
}

func (a *app) listAdjustments(cmd *cobra.Command, format printer.Format) error {
	if err := a.openHome(); err != nil {
		return err
	}
	assumptions, err := forecast.ReadAssumptions(cmd.Context(), a.files)
	if err != nil {
		return err
	}
	var rows [][]printer.Cell
	for _, a := range assumptions.Adjustments {
		start, end := a.Spell()
		rows = append(rows, cellsOf(a.Series, start, end, a.Factor, a.Note))
	}
	return printRows(cmd.OutOrStdout(), format, "series start end #factor note", rows)
}
