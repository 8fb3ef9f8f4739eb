package outlook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/warehouse/catalog"
)

// Line is a line item's delivery against its goals, in billable events, as ad servers know it.
type Line struct {
	ID         int64          `json:"id"`
	Name       string         `json:"name"`
	Advertiser string         `json:"advertiser"`
	Stage      decision.Stage `json:"stage"`
	End        string         `json:"end"`
	Events     string         `json:"events"`
	Goal       int64          `json:"goal,omitzero"`
	Delivered  int64          `json:"delivered"`
	Expected   int64          `json:"expected,omitzero"`
	DailyGoal  int64          `json:"daily_goal,omitzero"`
	Today      int64          `json:"today"`
	Warning    string         `json:"warning,omitzero"`
}

const (
	// endedShown is how many days a line stays on the list after its end.
	endedShown = 30
	// progressLife is how long counts are reused while the catalog stays as it is.
	progressLife = 10 * time.Second
	linesPerPage = 50
)

type progressKey struct {
	network  int64
	position snapshot.Position
	period   time.Time
}

var stages = []decision.Stage{decision.AtRisk, decision.Delivering, decision.Paused, decision.NotStarted, decision.Met, decision.Ended}

// progress returns a network's lines that have goals, the most pressing first and
// without names. The slice is shared.
func (o *Outlook) progress(ctx context.Context, network int64) ([]Line, error) {
	now := time.Now()
	position, err := o.catalog.Position(ctx)
	key := progressKey{network, position, now.Truncate(progressLife)}
	if lines, ok := o.recent.Get(key); ok || err != nil {
		return lines, err
	}
	builder := snapshot.NewBuilder(o.config.Home.Temp(), decision.Rank)
	defer builder.Close()
	if err := o.catalog.CompileGoals(ctx, builder, now.AddDate(0, 0, -endedShown), network); err != nil {
		return nil, err
	}
	s, err := builder.Open()
	if err != nil {
		return nil, err
	}
	defer s.Release()
	report, err := feedback.Report(ctx, o.files, s, now)
	if err != nil {
		return nil, err
	}
	lines := make([]Line, len(report))
	for i, p := range report {
		lines[i] = Line{
			ID: p.LineItem, Stage: p.Stage, End: p.Flight.Last.String(), Events: decision.EventsOf(p.Model),
			Goal: p.Goal, Delivered: p.Delivered, Expected: p.Expected, DailyGoal: p.DailyGoal, Today: p.Today, Warning: p.Warning,
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(slices.Index(stages, a.Stage), slices.Index(stages, b.Stage)), cmp.Compare(a.End, b.End))
	})
	o.recent.Add(key, lines)
	return lines, nil
}

// named returns a copy of some lines with their names.
func (o *Outlook) named(r *web.Request, lines []Line) ([]Line, error) {
	ids := make([]int64, len(lines))
	for i, line := range lines {
		ids[i] = line.ID
	}
	records, err := o.catalog.As(catalog.Actor{Network: r.Network.ID}).Records(r.Context(), catalog.LineItems, ids)
	lines = append([]Line{}, lines...)
	for i := range lines {
		record := records[lines[i].ID]
		lines[i].Name, lines[i].Advertiser = record.Name, record.Cells["advertiser"]
	}
	return lines, err
}

type pacing struct {
	Lines  []Line                 `json:"rows"`
	Stages map[decision.Stage]int `json:"stages"`
	// Next is the offset of the next page, unless it is 0.
	Next   int `json:"next,omitzero"`
	offset int
}

func (o *Outlook) pacing(r *web.Request) (pacing, error) {
	offset, err := web.Parse(r, "offset", sheet.Cell.Count, 0)
	if err != nil {
		return pacing{}, err
	}
	lines, err := o.progress(r.Context(), r.Network.ID)
	if err != nil {
		return pacing{}, err
	}
	p := pacing{Stages: map[decision.Stage]int{}, offset: int(min(offset, int64(len(lines))))}
	for _, line := range lines {
		p.Stages[line.Stage]++
	}
	if lines = lines[p.offset:]; len(lines) > linesPerPage {
		lines, p.Next = lines[:linesPerPage], p.offset+linesPerPage
	}
	p.Lines, err = o.named(r, lines)
	return p, err
}

func showPacing(r *web.Request, p pacing) ui.Page {
	table := LineTable(p.Lines)
	table.Empty = ui.Empty{Title: "No line item has a goal", Text: "Give one a goal or a daily goal, and its progress shows here within seconds of each ad."}
	if p.offset > 0 {
		table.Pages = append(table.Pages, ui.Link{Text: "First page", URL: r.URL("", "offset", "")})
	}
	if p.Next > 0 {
		table.Pages = append(table.Pages, ui.Link{Text: "Next page", URL: r.URL("", "offset", strconv.Itoa(p.Next))})
	}
	var stats ui.Stats
	for _, stage := range []decision.Stage{decision.AtRisk, decision.Delivering, decision.NotStarted, decision.Met} {
		stats = append(stats, ui.Stat{Label: ui.Label(string(stage)), Value: ui.Count(int64(p.Stages[stage]))})
	}
	if p.Stages[decision.AtRisk] > 0 {
		stats[0].Tone = ui.Bad
	}
	return ui.Page{Title: "Pacing", Subtitle: "Line items against their goals, by the ad servers' own counts.", Body: []ui.Block{stats, table}}
}

var stageTones = map[decision.Stage]ui.Tone{
	decision.AtRisk: ui.Bad, decision.Delivering: ui.Good, decision.Paused: ui.Warn, decision.NotStarted: ui.Info, decision.Met: ui.Good, decision.Ended: ui.Quiet,
}

func (l Line) badge() ui.Cell {
	return ui.Cell{Text: ui.Label(string(l.Stage)), Tone: stageTones[l.Stage]}
}

// LineTable lists lines with their progress.
func LineTable(lines []Line) ui.Table {
	table := ui.Table{Columns: ui.Header("Line item", "Stage", "Progress", "#Due by now", "#Today", "Ends")}
	for _, l := range lines {
		done, goal, unit := l.Delivered, l.Goal, l.Events
		if goal == 0 {
			done, goal, unit = l.Today, l.DailyGoal, unit+" today"
		}
		stage := l.badge()
		stage.Note = ui.Sentence(l.Warning)
		table.Rows = append(table.Rows, []ui.Cell{
			{Text: l.Name, URL: coursePath(l.ID), Note: l.Advertiser}, stage,
			{Meter: new(min(1, float64(done)/float64(goal))), Note: fmt.Sprintf("%s of %s %s", ui.Count(done), ui.Count(goal), unit)},
			{Text: countOrNone(l.Expected)}, {Text: ui.Count(l.Today)}, {Text: ui.Day(l.End)},
		})
	}
	return table
}
