package dags

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/jobs/monitor"
)

const (
	// Of the networks with lines at risk, so many have an alert each, which names so many lines.
	sellersNamed, linesNamed = 20, 3

	linesAtRisk = "lines-at-risk"
)

// checkLines finds the lines that are behind now or forecast to fall short. It is slow, as it reads all lines.
func (e *env) checkLines(ctx context.Context, now time.Time) (found []monitor.Finding, _ error) {
	lines, err := e.linesAtRisk(ctx, now)
	atRisk := map[int64][]string{}
	for _, line := range lines {
		atRisk[line.Seller] = append(atRisk[line.Seller], fmt.Sprintf("line item %d (%s)", line.LineItem, line.Warning))
	}
	sellers := slices.Sorted(maps.Keys(atRisk))
	for _, seller := range sellers[:min(len(sellers), sellersNamed)] {
		lines := atRisk[seller]
		message := fmt.Sprintf("Network %d may under-deliver: %s", seller, strings.Join(lines[:min(len(lines), linesNamed)], "; "))
		if len(lines) > linesNamed {
			message += fmt.Sprintf("; and %d more", len(lines)-linesNamed)
		}
		found = append(found, monitor.Finding{
			Kind: linesAtRisk, Subject: fmt.Sprint(seller), Priority: monitor.P3, Message: message + ".", Page: fmt.Sprintf("/pacing?network=%d", seller),
		})
	}
	if len(sellers) > sellersNamed {
		message := fmt.Sprintf("%d more networks may under-deliver. 'sprocket pacing' and 'sprocket forecast delivery' list their lines.", len(sellers)-sellersNamed)
		found = append(found, monitor.Finding{Kind: linesAtRisk, Subject: "others", Priority: monitor.P3, Message: message})
	}
	return found, err
}

// linesAtRisk returns them by id, each with its warning.
func (e *env) linesAtRisk(ctx context.Context, now time.Time) (atRisk []decision.Progress, _ error) {
	preview, err := e.pusher().PreviewGoals(ctx)
	if err != nil {
		return nil, err
	}
	defer preview.Release()
	report, err := feedback.Report(ctx, e.files, preview, now)
	if err != nil {
		return nil, err
	}
	foreseen, err := forecast.Shortfalls(ctx, e.files)
	for _, line := range report {
		if f := foreseen[line.LineItem]; f.FallsShort(line.Stage, line.Goal, line.Flight.Last.String()) {
			line.Stage, line.Warning = decision.AtRisk, "forecast to fall short by "+humanize.Comma(f.Shortfall)
		}
		if line.Stage == decision.AtRisk {
			atRisk = append(atRisk, line)
		}
	}
	return atRisk, err
}
