package main

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/capacity"
)

func capacityCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity",
		Short: "Show the ad tier's peak against its capacity, and each DAG's run time against its deadline",
		Long: `Show the ad tier's peak against its capacity, with and without its largest site, and each
DAG's run time against its deadline. Warn of each that is past half, and say when the others will be.

Capacity is measured from the CPU time that the running servers' real requests took.`,
		Args: cobra.NoArgs,
	}
	format := formatFlag(cmd)
	cmd.RunE = app.withPipeline(app.readSettings, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) error {
		gauges, err := pipeline.Capacity(cmd.Context(), time.Now())
		if err != nil {
			return err
		}
		var rows [][]printer.Cell
		for _, g := range gauges {
			if g.Name == "dag capacity" && g.State == capacity.Unknown {
				cmd.PrintErrln("The peaks of the stored logs have yet to be read: 'sprocket run capacity' does that now.")
			}
			used, known := g.Used()
			rows = append(rows, []printer.Cell{
				textCell(g.Name), decimalCell(g.Peak, 3, g.Peak > 0 || known), decimalCell(g.Limit, 0, g.Limit > 0), textCell(g.Unit), decimalCell(used, 1, known),
				textCell(g.State), textCell(g.HalfOn), textCell(g.Outlook), textCell(g.Basis),
			})
		}
		err = printRows(cmd.OutOrStdout(), *format, "gauge #peak #limit unit #percent state half_on outlook basis", rows)
		for _, finding := range capacity.Findings(gauges) {
			cmd.PrintErrln("sprocket: warning:", finding.Message)
		}
		return err
	})
	return cmd
}

func digestCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "digest",
		Short: "Print a day's business figures, with open alerts, capacity and slow queries",
		Long:  "Print what the digest DAG sends each day. This sends nothing.",
		Args:  cobra.NoArgs,
	}
	day := dateFlag{time.Now().UTC().AddDate(0, 0, -1)}
	cmd.Flags().Var(&day, "date", "the day, on each network's own clock")
	asJSON := cmd.Flags().Bool("json", false, "print what a webhook gets as its data")
	cmd.RunE = app.withPipeline(app.openHome, func(cmd *cobra.Command, pipeline *dags.Pipeline, _ []string) (err error) {
		digest := pipeline.Digest(cmd.Context(), table.DateOf(day.Time), time.Now())
		if *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(digest)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), digest.Text())
		}
		if err == nil && len(digest.Problems) > 0 {
			err = fmt.Errorf("%s of the digest could not be read", counted(int64(len(digest.Problems)), "part"))
		}
		return err
	})
	return cmd
}
