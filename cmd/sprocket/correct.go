package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/sprocket/dags"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/jobs/correct"
	"example.com/sprocket/warehouse/corrections"
)

func correctCommand(app *app) *cobra.Command {
	return group("correct", "Mend a wrong price, share or owner in what has been logged",
		correctPriceCommand(app), correctSharesCommand(app), correctOwnerCommand(app), correctUndoCommand(app), correctListCommand(app))
}

func correctPriceCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "price --line-item ID --price PRICE --from DATE --to DATE --reason TEXT",
		Short:   "Mend a line item's price, on dates in its seller's zone",
		Example: `  sprocket correct price --line-item 12 --price 18.50 --from 2026-06-01 --to 2026-06-14 --reason "Booked at 185" --dry-run`,
	}
	var price correction.Price
	requiredCell(cmd, &price.LineItem, sheet.Cell.ID, "line-item", "the line item's `ID`")
	requiredCell(cmd, &price.Price, sheet.Cell.Price, "price", "the right `PRICE`")
	optionalCell(cmd, &price.Model, correct.ParseModel, "price-model", "the right `MODEL`, if that was wrong too: cpm, cpc or cpcv")
	return datedCorrection(app, cmd, &correct.Request{Price: &price})
}

func correctSharesCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "share --owner ID --distributor ID --seller ID --owner-share PERCENT --distributor-share PERCENT --from DATE --to DATE --reason TEXT",
		Short: "Mend how three parties divide their ads, on dates in the owner's zone",
	}
	var shares correction.Shares
	requiredCell(cmd, &shares.Owner, sheet.Cell.ID, "owner", "`ID` of the network that owns the videos")
	requiredCell(cmd, &shares.Distributor, sheet.Cell.ID, "distributor", "`ID` of the network whose sites played them")
	requiredCell(cmd, &shares.Seller, sheet.Cell.ID, "seller", "`ID` of the network that sold the ads")
	requiredCell(cmd, &shares.OwnerShare, sheet.Cell.Share, "owner-share", "the owner's right share, in `PERCENT`")
	requiredCell(cmd, &shares.DistributorShare, sheet.Cell.Share, "distributor-share", "the distributor's right share, in `PERCENT`")
	return datedCorrection(app, cmd, &correct.Request{Shares: &shares})
}

func correctOwnerCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "owner --video ID,... --owner ID --from DATE --to DATE --reason TEXT",
		Short: "Mend whose some videos were, on dates in the right owner's zone",
		Long: "Give some videos' requests and ads to their right owner, on dates in its zone.\n" +
			"The ads take the shares of that owner's agreements, and keep their own where it has none.",
	}
	var owner correction.Owner
	cmd.Flags().Int64SliceVar(&owner.Videos, "video", nil, "the videos' `IDS`")
	_ = cmd.MarkFlagRequired("video")
	requiredCell(cmd, &owner.Network, sheet.Cell.ID, "owner", "`ID` of the network that owned them")
	return datedCorrection(app, cmd, &correct.Request{Owner: &owner})
}

func correctUndoCommand(app *app) *cobra.Command {
	var request correct.Request
	return correcting(app, &request, &cobra.Command{
		Use:   "undo NUMBER --reason TEXT",
		Short: "Take a correction back; both stay on the list",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
			number, err := sheet.CellOf(args[0]).ID()
			request.Undo = int(number)
			return err
		}),
	})
}

func datedCorrection(app *app, cmd *cobra.Command, request *correct.Request) *cobra.Command {
	requiredCell(cmd, &request.From, correct.ParseDate, "from", "first `DATE`")
	requiredCell(cmd, &request.To, correct.ParseDate, "to", "last `DATE`")
	cmd.Args = cobra.NoArgs
	return correcting(app, request, cmd)
}

// correcting completes a command whose own flags fill in a request.
func correcting(app *app, request *correct.Request, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&request.Reason, "reason", "", "why, for the record; a dry run needs none")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what each party would gain or lose, and change nothing")
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.openHome(); err != nil {
			return err
		}
		if request.By = localUser(); *dryRun && request.Reason == "" {
			request.Reason = "dry run"
		}
		return app.correct(cmd.Context(), cmd.OutOrStdout(), *format, *request, *dryRun)
	}
	return cmd
}

func (a *app) correct(ctx context.Context, out io.Writer, format printer.Format, request correct.Request, dryRun bool) error {
	pipeline, err := a.pipeline(ctx)
	if err != nil {
		return err
	}
	draft, err := pipeline.DraftCorrection(ctx, request, time.Now())
	if refusal, ok := errors.AsType[correct.RefusalError](err); ok {
		return misusef("%w", refusal)
	} else if err != nil {
		return err
	}
	if err := a.printEffect(ctx, out, format, draft); err != nil {
		return err
	}
	if dryRun {
		fmt.Fprintln(os.Stderr, "This was a dry run: nothing has changed.")
		return nil
	}
	if err := pipeline.Corrections().Add(ctx, draft); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Kept as correction %d.\n", draft.Number)
	if err := applyCorrection(ctx, pipeline, draft); err != nil {
		return fmt.Errorf("the correction is kept, and the scheduler or a backfill of its dates will show it: %w", err)
	}
	return nil
}

func applyCorrection(ctx context.Context, pipeline *dags.Pipeline, record corrections.Record) error {
	progress := newProgress(os.Stderr)
	report, err := pipeline.ApplyCorrection(ctx, record, progress.show)
	return progress.finish(os.Stderr, report, err)
}

func (a *app) printEffect(ctx context.Context, out io.Writer, format printer.Format, r corrections.Record) error {
	names, err := a.networkNames(ctx)
	if err != nil {
		return err
	}
	effect := r.Effect
	fmt.Fprintf(os.Stderr, "From %s to %s in %s, %s. That changes %s and %s.\n",
		r.From, r.To, r.Zone, r.Summary(), counted(effect.Ads, "ad"), counted(effect.Requests, "request"))
	if effect.Unagreed > 0 {
		fmt.Fprintf(os.Stderr, "sprocket: warning: no agreement of the new owner covers %s, whose shares stay as they were: see 'sprocket correct share'\n",
			counted(effect.Unagreed, "ad"))
	}
	var rows [][]printer.Cell
	for _, network := range slices.Sorted(maps.Keys(effect.Parties)) {
		revenue := effect.Parties[network]
		rows = append(rows, printer.Row(fmt.Sprint(network), names[network], revenue.Before.Fixed(), revenue.After.Fixed(), revenue.Change().Fixed()))
	}
	return printRows(out, format, "#network_id network #before #after #change", rows)
}

func (a *app) networkNames(ctx context.Context) (map[int64]string, error) {
	source, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	return source.NetworkNames(ctx)
}

func correctListCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List every correction ever made", Args: cobra.NoArgs}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := app.openHome(); err != nil {
			return err
		}
		records, err := corrections.Open(app.files).Records(cmd.Context())
		if err != nil {
			return err
		}
		undoneBy := records.UndoneBy()
		rows := make([][]printer.Cell, len(records))
		for i, r := range records {
			rows[i] = append(printer.Row(fmt.Sprint(r.Number), r.Made.Format(time.RFC3339), r.By, r.Summary(), r.From, r.To, r.Zone,
				r.Reason, fmt.Sprint(r.Effect.Ads), r.Effect.Gross().Change().Fixed()), nil)
			if by := undoneBy[r.Number]; by != 0 {
				rows[i][len(rows[i])-1] = new(fmt.Sprint(by))
			}
		}
		return printRows(cmd.OutOrStdout(), *format, "#number made by correction from to zone reason #ads #gross_change #undone_by", rows)
	}
	return cmd
}

// localUser names who runs the command, for the record.
func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}
