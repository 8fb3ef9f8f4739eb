package operations

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/scheduler"
)

type attempt struct {
	ID      string    `json:"id"`
	Task    string    `json:"task"`
	Part    string    `json:"part,omitzero"`
	Reason  string    `json:"reason"`
	Outcome string    `json:"outcome"`
	Error   string    `json:"error,omitzero"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
}

func attemptOf(a scheduler.AttemptStatus) attempt {
	return attempt{a.ID, a.Step.Task, a.Part, a.Reason, a.Outcome, a.Error, a.Started, a.Took.Seconds()}
}

type loggedAttempt struct {
	attempt
	Log  string `json:"log"`
	run  scheduler.RunStatus
	zone *time.Location
}

func (p pages) attempt(r *web.Request) (loggedAttempt, error) {
	d, run, err := p.findRun(r)
	if err != nil {
		return loggedAttempt{}, err
	}
	attempts, err := p.pipeline.Attempts(r.Context(), run)
	at := slices.IndexFunc(attempts, func(a scheduler.AttemptStatus) bool { return a.ID == r.Path("attempt") })
	if err != nil || at < 0 {
		return loggedAttempt{}, cmp.Or(err, web.ErrNotFound)
	}
	log, err := p.pipeline.Log(r.Context(), attempts[at])
	return loggedAttempt{attemptOf(attempts[at]), strings.ToValidUTF8(string(log), "\uFFFD"), run, d.Zone}, err
}

func showAttempt(_ *web.Request, a loggedAttempt) ui.Page {
	facts := ui.Facts{
		{Label: "Why it ran", Value: ui.Cell{Text: ui.Sentence(a.Reason)}},
		{Label: "Started", Value: ui.Cell{Text: ui.Time(a.Started, a.zone)}},
		{Label: "Took", Value: ui.Cell{Text: duration(a.Seconds)}},
	}
	if a.Error != "" {
		facts = append(facts, ui.Fact{Label: "Error", Value: ui.Cell{Text: a.Error}})
	}
	var log ui.Block = ui.Code{Text: a.Log, Copy: true}
	if a.Log == "" {
		log = ui.Empty{Title: "It had nothing to say"}
	}
	return ui.Page{
		Title: joinFilled(a.Task, a.Part), Badge: badge(a.Outcome), Body: []ui.Block{ui.CardOf("", facts), ui.CardOf("Log", log)},
		Trail: append(trailTo(a.run.DAG), ui.Link{Text: span(a.run.Interval, a.zone), URL: dags.RunPath(a.run.DAG, a.run.Interval)}),
	}
}
