package operations

import (
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/scheduler/dag"
)

type summary struct {
	Name    string    `json:"name"`
	Paused  bool      `json:"paused"`
	Faults  string    `json:"faults,omitzero"`
	Next    time.Time `json:"next,omitzero"`
	LastRun *runState `json:"last_run"`
	dag     *dag.DAG  // nil if it has faults
}

func (p pages) list(r *web.Request) (all []summary, _ error) {
	if err := p.pipeline.Reload(); err != nil {
		return nil, err
	}
	statuses, err := p.pipeline.DAGs(r.Context())
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		s := summary{Name: status.Name, Paused: status.Paused, dag: status.DAG}
		if status.DAG == nil {
			s.Faults = status.Faults.Error()
			all = append(all, s)
			continue
		}
		runs, err := p.pipeline.Runs(r.Context(), s.Name, "", 1)
		if err != nil {
			return nil, err
		}
		if s.Next = s.dag.NextRun(time.Now()); len(runs) > 0 {
			s.LastRun = new(stateOf(runs[0]))
		}
		all = append(all, s)
	}
	return all, nil
}

func showList(_ *web.Request, all []summary) ui.Page {
	shown := ui.Page{Title: "Pipelines", Subtitle: "The built-in DAGs, and those in the home's dags folder."}
	table := ui.Table{Columns: ui.Header("DAG", "#Tasks", "Latest run", "Its interval", "#Took", "Next run")}
	for _, s := range all {
		if s.dag == nil {
			shown.Body = append(shown.Body, ui.Notice{Tone: ui.Bad, Text: s.Name + " is left out: " + s.Faults})
			continue
		}
		cells := []ui.Cell{
			{Text: s.Name, URL: "/dags/" + s.Name}, {Text: ui.Count(int64(len(s.dag.Tasks)))},
			{Text: "None yet", Tone: ui.Quiet}, {Text: ui.None}, {Text: ui.None}, {Text: ui.Time(s.Next, s.dag.Zone)},
		}
		if run := s.LastRun; run != nil {
			cells[2], cells[4].Text = badge(run.Status), duration(run.Seconds)
			cells[3] = ui.Cell{Text: span(run.interval(), s.dag.Zone), URL: dags.RunPath(s.Name, run.interval())}
		}
		if s.Paused {
			cells[5] = ui.Cell{Text: "Paused", Tone: ui.Warn}
		}
		table.Rows = append(table.Rows, cells)
	}
	shown.Body = append(shown.Body, table)
	return shown
}
