package operations

import (
	"net/http"
	"slices"
	"time"

	"example.com/sprocket/console/chart"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

// runState is a run. Its status is empty if none is recorded for the interval.
type runState struct {
	Start   time.Time   `json:"start"`
	End     time.Time   `json:"end"`
	Status  string      `json:"status"`
	Reason  string      `json:"reason,omitzero"`
	Started time.Time   `json:"started,omitzero"`
	Seconds float64     `json:"seconds,omitzero"`
	Late    bool        `json:"late,omitzero"`
	Note    string      `json:"note,omitzero"`
	Tasks   []taskState `json:"tasks,omitzero"`
}

// taskState is a task for one interval of its own, of which a run may touch several.
type taskState struct {
	Task     string `json:"task"`
	Interval string `json:"interval"`
	Status   string `json:"status"`
	Note     string `json:"note,omitzero"`
	interval scheduler.Interval
}

func stateOf(run scheduler.RunStatus) runState {
	return runState{
		Start: run.Interval.Start.UTC(), End: run.Interval.End.UTC(), Status: run.Status, Reason: string(run.Reason),
		Started: run.Started, Seconds: max(run.Ended.Sub(run.Started), 0).Seconds(), Late: run.Late, Note: run.Note,
	}
}

func (r runState) interval() scheduler.Interval {
	return scheduler.Interval{Start: r.Start, End: r.End}
}

func withTasks(run scheduler.RunStatus, steps []scheduler.StepStatus) runState {
	state := stateOf(run)
	for _, s := range steps {
		state.Tasks = append(state.Tasks, taskState{s.Step.Task, s.Step.Interval.String(), s.Status, s.Note, s.Step.Interval})
	}
	return state
}

// stateOfTask returns the most pressing state that a task has in the run.
func (r runState) stateOfTask(name string) string {
	for _, state := range states {
		if slices.ContainsFunc(r.Tasks, func(t taskState) bool { return t.Task == name && t.Status == state }) {
			return state
		}
	}
	return "pending"
}

type runDetail struct {
	runState
	Attempts []attempt `json:"attempts"`
	dag      *dag.DAG
}

// findRun returns the run whose interval holds the path's time.
func (p pages) findRun(r *web.Request) (*dag.DAG, scheduler.RunStatus, error) {
	d, err := p.dag(r)
	if err != nil {
		return nil, scheduler.RunStatus{}, err
	}
	instant, err := sheet.CellOf(r.Path("time")).Time()
	if err != nil {
		return nil, scheduler.RunStatus{}, web.Errorf(http.StatusNotFound, "%v", err)
	}
	run, err := p.pipeline.RunAt(r.Context(), d.Name, instant)
	if err != nil && run.Interval.End.After(time.Now()) {
		err = web.Errorf(http.StatusNotFound, "%v", err)
	}
	return d, run, err
}

func (p pages) run(r *web.Request) (runDetail, error) {
	d, run, err := p.findRun(r)
	if err != nil {
		return runDetail{}, err
	}
	steps, err := p.pipeline.Steps(r.Context(), run)
	if err != nil {
		return runDetail{}, err
	}
	attempts, err := p.pipeline.Attempts(r.Context(), run)
	detail := runDetail{withTasks(run, steps), make([]attempt, len(attempts)), d}
	for i, a := range attempts {
		detail.Attempts[i] = attemptOf(a)
	}
	return detail, err
}

func showRun(_ *web.Request, run runDetail) ui.Page {
	path, zone := dags.RunPath(run.dag.Name, run.interval()), run.dag.Zone
	shown := ui.Page{
		Title: span(run.interval(), zone), Badge: badge(run.Status),
		Trail: trailTo(run.dag.Name),
	}
	if !run.Started.IsZero() {
		shown.Subtitle = "Started " + ui.Time(run.Started, zone) + ". Reason: " + run.Reason + "."
	}
	switch run.Status {
	case "running", "queued", "waiting":
		shown.Actions = []ui.Button{{Text: "Refresh", URL: path}, {Text: "Cancel", URL: path + "/cancel", Post: true, Danger: true}}
	case "success", "stale":
		shown.Actions = []ui.Button{{Text: "Redo all tasks", URL: path + "/rerun", Post: true, Confirm: "Redo every task, though they have succeeded?"}}
	case "":
		shown.Actions = []ui.Button{{Text: "Run now", URL: path + "/retry", Post: true, Primary: true}}
	default:
		shown.Actions = []ui.Button{{Text: "Retry", URL: path + "/retry", Post: true, Primary: true}}
	}
	if run.Note != "" {
		shown.Body = append(shown.Body, ui.Notice{Tone: toneOf(run.Status), Text: run.Note})
	}
	if run.Late {
		shown.Body = append(shown.Body, ui.Notice{Tone: ui.Warn, Text: "It missed its deadline."})
	}

	tasks := ui.Table{Columns: ui.Header("Task", "Its interval", "State", "#")}
	for _, t := range run.Tasks {
		state := badge(t.Status)
		state.Note = t.Note
		var redo ui.Cell
		if t.Status != "pending" {
			redo.Button = &ui.Button{
				Text: "Redo", URL: path + "/rerun", Post: true, Values: map[string]string{"task": t.Task},
				Confirm: "Redo " + t.Task + " and the tasks that depend on it?",
			}
		}
		tasks.Rows = append(tasks.Rows, append(ui.Row(t.Task, span(t.interval, zone)), state, redo))
	}
	timeline, attempts := run.history(path)
	shown.Body = append(shown.Body, ui.CardOf("Tasks", graph(run.dag, run.runState), tasks), ui.CardOf("Timeline", timeline), ui.CardOf("Attempts", attempts))
	return shown
}

func (run runDetail) history(path string) (timeline ui.Timeline, table ui.Table) {
	table.Columns = ui.Header("Task", "Outcome", "Why it ran", "Started", "#Took", "#")
	table.Empty = ui.Empty{Title: "No attempts are kept", Text: "Nothing had to run, or its history has been pruned."}
	for _, a := range run.Attempts {
		log, started := path+"/attempts/"+a.ID, a.Started.In(run.dag.Zone)
		timeline.Spans = append(timeline.Spans, chart.Span{
			Lane: a.Task, Text: joinFilled(a.Part, a.Outcome+" in "+duration(a.Seconds)), URL: log, Tone: string(toneOf(a.Outcome)),
			Start: started, End: started.Add(time.Duration(a.Seconds * float64(time.Second))),
		})
		outcome := badge(a.Outcome)
		outcome.Note = a.Error
		table.Rows = append(table.Rows, []ui.Cell{
			{Text: a.Task, Note: a.Part}, outcome, {Text: ui.Sentence(a.Reason)}, {Text: clock(started, run.dag.Zone)},
			{Text: duration(a.Seconds)}, {Text: "Log", URL: log},
		})
	}
	return timeline, table
}

// graph draws a DAG's tasks, and those of other DAGs that they need. They take
// their colours from the run, if it has tasks.
func graph(d *dag.DAG, run runState) (g ui.Graph) {
	drawn := map[string]bool{}
	var draw func(*dag.Task)
	draw = func(task *dag.Task) {
		if drawn[task.Name] {
			return
		}
		node := chart.Node{Name: task.Name, Note: string(task.Kind), Tone: string(ui.Quiet)}
		for _, need := range task.Needs {
			name := need.On.Task
			if need.On.DAG == d.Name {
				draw(d.Tasks[slices.IndexFunc(d.Tasks, func(t *dag.Task) bool { return t.Name == name })])
			} else if name = need.On.String(); !drawn[name] {
				drawn[name], g.Nodes = true, append(g.Nodes, chart.Node{Name: name, Note: "another DAG's", URL: "/dags/" + need.On.DAG, Tone: string(ui.Quiet)})
			}
			node.Needs = append(node.Needs, name)
		}
		if state := run.stateOfTask(task.Name); len(run.Tasks) > 0 {
			node.Note, node.Tone = state, string(toneOf(state))
		}
		drawn[task.Name], g.Nodes = true, append(g.Nodes, node)
	}
	for _, task := range d.Tasks {
		draw(task)
	}
	return g
}
