package operations

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

const (
	gridColumns = 42
	labelEvery  = 6
	runsListed  = 8
)

// grid is a DAG's intervals up to a time, newest first, whether or not they have run.
type grid struct {
	Name   string     `json:"name"`
	Paused bool       `json:"paused"`
	Runs   []runState `json:"runs"`
	dag    *dag.DAG
}

func (p pages) grid(r *web.Request) (g grid, err error) {
	if g.dag, err = p.dag(r); err != nil {
		return g, err
	}
	g.Name = g.dag.Name
	statuses, err := p.pipeline.DAGs(r.Context())
	if err != nil {
		return g, err
	}
	g.Paused = slices.ContainsFunc(statuses, func(s scheduler.DAGStatus) bool { return s.Name == g.Name && s.Paused })
	latest, err := p.pipeline.Latest(g.Name)
	if err != nil {
		return g, err
	}
	before, err := web.Parse(r, "before", sheet.Cell.Time, latest.End)
	if err != nil {
		return g, err
	}
	if before.After(latest.End) {
		before = latest.End
	}
	runs := make([]scheduler.RunStatus, gridColumns)
	for i := range runs {
		if runs[i], err = p.pipeline.RunAt(r.Context(), g.Name, before.Add(-time.Second)); err != nil {
			return g, err
		}
		before = runs[i].Interval.Start
	}
	steps, err := p.pipeline.StepsOfEach(r.Context(), runs)
	for i, run := range runs {
		g.Runs = append(g.Runs, withTasks(run, steps[i]))
	}
	return g, err
}

func (p pages) gridPage(r *web.Request) (ui.Page, error) {
	g, err := p.grid(r)
	if err != nil {
		return ui.Page{}, err
	}
	return showGrid(r, g), nil
}

func showGrid(r *web.Request, g grid) ui.Page {
	path := "/dags/" + g.Name
	shown := ui.Page{
		Title: g.Name, Trail: []ui.Link{{Text: "Pipelines", URL: "/dags"}},
		Subtitle: "Next due " + ui.Time(g.dag.NextRun(time.Now()), g.dag.Zone),
		Actions:  []ui.Button{{Text: "Pause", URL: path + "/pause", Post: true}},
	}
	if g.Paused {
		shown.Badge, shown.Subtitle, shown.Actions[0] = ui.Cell{Text: "Paused", Tone: ui.Warn}, "", ui.Button{Text: "Resume", URL: path + "/resume", Post: true}
	}
	paging := []ui.Button{{Text: "Earlier", URL: r.URL(path, "before", g.Runs[len(g.Runs)-1].Start.Format(time.RFC3339))}}
	if r.Value("before") != "" {
		paging = append(paging, ui.Button{Text: "Latest", URL: path})
	}
	shown.Body = []ui.Block{
		ui.Card{Title: "Intervals by task", Note: "Times are in " + g.dag.Zone.String() + ".", Actions: paging, Body: []ui.Block{g.squares()}},
		ui.CardOf("Graph", graph(g.dag, runState{})),
		ui.CardOf("Runs", g.table()),
		ui.Card{Title: "Backfill", Note: "Brings these dates up to date. Work whose inputs have not changed is skipped.", Body: []ui.Block{backfillForm(r, g.dag)}},
	}
	return shown
}

func (g grid) squares() ui.Grid {
	shown := ui.Grid{Legend: []ui.Cell{
		{Text: "Succeeded", Tone: ui.Good}, {Text: "Failed", Tone: ui.Bad}, {Text: "Under way", Tone: ui.Info},
		{Text: "Stale, waiting or stopped", Tone: ui.Warn}, {Text: "Not run", Tone: ui.Quiet},
	}}
	for _, task := range g.dag.Tasks {
		shown.Rows = append(shown.Rows, ui.GridRow{Label: task.Name})
	}
	for i, run := range slices.Backward(g.Runs) {
		heading := ""
		if i%labelEvery == labelEvery-1 {
			heading = run.Start.In(g.dag.Zone).Format("2 Jan 15:04")
		}
		shown.Columns = append(shown.Columns, heading)
		for row, task := range g.dag.Tasks {
			state := run.stateOfTask(task.Name)
			shown.Rows[row].Squares = append(shown.Rows[row].Squares, ui.Cell{
				Text: fmt.Sprintf("%s, %s: %s", task.Name, span(run.interval(), g.dag.Zone), state),
				Tone: toneOf(state), URL: dags.RunPath(g.Name, run.interval()),
			})
		}
	}
	return shown
}

// table lists the latest of the grid's runs, and any other that went wrong.
func (g grid) table() ui.Table {
	table := ui.Table{
		Columns: ui.Header("Interval", "State", "Why it ran", "Started", "#Took"),
		Empty:   ui.Empty{Title: "No runs in these intervals", Text: "A scheduler makes one as each interval ends."},
	}
	for _, run := range g.Runs {
		if run.Status == "" || len(table.Rows) >= runsListed && run.Status == "success" {
			continue
		}
		state := badge(run.Status)
		state.Note = run.Note
		table.Rows = append(table.Rows, append([]ui.Cell{{Text: span(run.interval(), g.dag.Zone), URL: dags.RunPath(g.Name, run.interval())}, state},
			ui.Row(cmp.Or(ui.Label(run.Reason), ui.None), clock(run.Started, g.dag.Zone), duration(run.Seconds))...))
	}
	return table
}
