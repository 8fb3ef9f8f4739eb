package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/sprocket/adserve"
	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
)

func explainCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain QUERYSTRING",
		Short: "Say of each line item whether it could answer an ad request, and why",
		Long: `Say of each line item whether it could answer an ad request, and why.

The request is the query string of /vast, or its whole URL. Country, region and
device are unknown unless it gives them. It is judged by the servers' own rules,
on the catalog and the delivery counts as they are now.`,
		Example: `  sprocket explain 'site=site-1&video=video-1&country=US' --at 2027-11-07T18:00:00-05:00`,
		Args:    cobra.ExactArgs(1),
	}
	format := formatFlag(cmd)
	at := cmd.Flags().String("at", "", "the `TIME` of the request (default now)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := queryOf(args[0])
		request, err := parseAdRequest(query, *at)
		if err != nil {
			return misusef("%w", err)
		}
		if err := app.openHome(); err != nil {
			return err
		}
		job, err := app.pushJob(cmd.Context())
		if err != nil {
			return err
		}
		preview, err := job.PreviewRequest(cmd.Context(), string(request.Site), string(request.Video))
		if err != nil {
			return err
		}
		defer preview.Release()
		if request.Pacer, err = feedback.Preview(cmd.Context(), app.files, preview, request.Time.Time(), app.config.Serve.FeedbackEvery); err != nil {
			return err
		}
		if request.Viewer, err = adserve.ViewerOf(query, preview, app.config.Cache); err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "The viewer's history cannot be read: %v.\n", err)
		} else if request.Viewer == nil && slices.ContainsFunc(preview.Lines(), func(l snapshot.Line) bool { return l.Cap.Count > 0 }) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Without cache.memcached only the servers know a viewer's history, so it is taken as empty.")
		}
		explanations, err := decision.Explain(preview, &request)
		if err != nil {
			return fmt.Errorf("site %q: %w", request.Site, err)
		}
		if _, known := preview.Video(request.Video); !known && len(request.Video) > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "No video has the key %q.\n", request.Video)
		}
		if live, _ := snapshot.Live(cmd.Context(), app.files); live.Position().Revision != preview.Revision {
			fmt.Fprintln(cmd.ErrOrStderr(), "Ad servers do not have this catalog yet: 'sprocket run push' sends it.")
		} else if r, _ := rollout.Read(cmd.Context(), app.files); r.Held || r.Rejected.Release == live.Content() {
			fmt.Fprintln(cmd.ErrOrStderr(), "Ad servers are rolled back from this catalog: see 'sprocket rollout status'.")
		}
		rows := make([][]printer.Cell, len(explanations))
		for i, e := range explanations {
			rows[i] = printer.Row(strconv.FormatInt(e.LineItem, 10), strconv.FormatBool(e.Eligible), e.Reason)
		}
		return printRows(cmd.OutOrStdout(), *format, "#line_item_id #eligible reason", rows)
	}
	return cmd
}

// queryOf takes a URL or a query string. A question mark after the first parameter is part of a value.
func queryOf(text string) string {
	if path, query, isURL := strings.Cut(text, "?"); isURL && !strings.Contains(path, "=") {
		return query
	}
	return text
}

func parseAdRequest(query, at string) (decision.Request, error) {
	request, err := adserve.ParseQuery(query)
	if err != nil {
		return request, err
	}
	when, err := timeOrNow(at)
	request.Time = adlog.Millis(when.UnixMilli())
	return request, err
}
