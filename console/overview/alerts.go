package overview

import (
	"slices"
	"time"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/jobs/monitor"
)

// alert is one of the monitor's, as much of it as the user may see.
type alert struct {
	Kind          string           `json:"kind"`
	Subject       string           `json:"subject,omitzero"`
	Priority      monitor.Priority `json:"priority"`
	Text          string           `json:"text"`
	Page          string           `json:"page,omitzero"`
	SilencedUntil time.Time        `json:"silenced_until,omitzero"`
}

// alerts tells a network only what is public, since messages may name others' rows.
func (s Sources) alerts(r *web.Request) ([]alert, error) {
	operator := r.Can(access.Operator)
	checks := slices.DeleteFunc(monitor.Quick(s.Pipeline.Checks()), func(c monitor.Check) bool { return !operator && !c.Public })
	book, err := s.Pipeline.Monitor.Preview(r.Context(), checks)
	shown := []alert{}
	for _, a := range book.Open() {
		if operator {
			shown = append(shown, alert{a.Kind, a.Subject, a.Priority, a.Message, a.Page, book.SilencedUntil(a.Finding, time.Now())})
		} else if a.Public != "" && !slices.ContainsFunc(shown, func(other alert) bool { return other.Text == a.Public }) {
			shown = append(shown, alert{Kind: a.Kind, Priority: a.Priority, Text: a.Public})
		}
	}
	return shown, err
}

func (a alert) notice(r *web.Request) ui.Notice {
	notice := ui.Notice{Tone: ui.Warn, Text: ui.Sentence(a.Text), Link: ui.Link{Text: "Look into it", URL: a.Page}}
	if a.Priority <= monitor.P2 {
		notice.Tone = ui.Bad
	}
	if r.Can(access.Operator) {
		notice.Text = a.Priority.String() + ": " + notice.Text
	}
	if !a.SilencedUntil.IsZero() {
		notice.Text += " Silenced until " + monitor.Time(a.SilencedUntil) + "."
	}
	return notice
}
