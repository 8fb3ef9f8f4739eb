package monitor

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// othersWord is how long a finding stands after another machine last made it.
	// A full disk or a cut link may be seen from only one.
	othersWord = 4 * watchEvery
	// keptNotices is how many stay as history once they are delivered.
	keptNotices = 300
	// keepUndelivered ends the wait for a channel that has been taken out of the settings.
	keepUndelivered = 30 * 24 * time.Hour
)

// Alert is a finding from when it is first made until it is made no more.
type Alert struct {
	Finding
	Check string    `json:"check"`
	Since time.Time `json:"since"`
	// Finder is the machine that last made the finding, and Seen roughly when.
	Finder string    `json:"finder"`
	Seen   time.Time `json:"seen"`
	// Told is the most urgent priority at which it has fired, and Notice the number of that. Both are 0 while it has not.
	Told   Priority `json:"told,omitzero"`
	Notice int64    `json:"notice,omitzero"`
}

// The states that a notice tells of.
const (
	Firing   = "firing"
	Resolved = "resolved"
)

// Notice says that an alert has fired or resolved.
type Notice struct {
	// Number gives the order in one book.
	Number int64     `json:"number"`
	State  string    `json:"state"`
	At     time.Time `json:"at"`
	Key    string    `json:"key"`
	Finding
	Since time.Time `json:"since"`
}

// Silence keeps alerts from firing. They stay open, and fire when it ends.
type Silence struct {
	// Of is an alert's key, or a kind for all of that kind.
	Of     string    `json:"of"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason,omitzero"`
}

// Covers reports whether the silence is of a finding.
func (s Silence) Covers(f Finding) bool { return s.Of == f.Key() || s.Of == f.Kind }

// Book is all that is kept of alerts. Its methods have no I/O and no clock.
type Book struct {
	Version int `json:"version"`
	// Changed is when the last round began that opened or resolved anything.
	Changed time.Time `json:"changed,omitzero"`
	// Alerts are the open ones, by key.
	Alerts   map[string]Alert `json:"alerts"`
	Silences []Silence        `json:"silences,omitempty"`
	// Notices is in order, and Numbered is the last number given.
	Notices  []Notice         `json:"notices,omitempty"`
	Numbered int64            `json:"numbered"`
	Routes   map[string]route `json:"routes"`
}

func newBook() Book {
	return Book{Version: version, Alerts: map[string]Alert{}, Routes: map[string]route{}}
}

func (b Book) clone() Book {
	b.Alerts, b.Routes = maps.Clone(b.Alerts), maps.Clone(b.Routes)
	b.Silences, b.Notices = slices.Clone(b.Silences), slices.Clone(b.Notices)
	return b
}

// Open returns the open alerts, the most urgent first.
func (b Book) Open() []Alert {
	return slices.SortedFunc(maps.Values(b.Alerts), func(x, y Alert) int {
		return cmp.Or(cmp.Compare(x.Priority, y.Priority), cmp.Compare(x.Key(), y.Key()))
	})
}

// SilencedUntil returns when a finding may next fire, or zero if it may now.
func (b Book) SilencedUntil(f Finding, now time.Time) (until time.Time) {
	for _, s := range b.Silences {
		if s.Covers(f) && s.Until.After(now) && s.Until.After(until) {
			until = s.Until
		}
	}
	return until
}

func (b *Book) unsilence(of string) (was bool) {
	before := len(b.Silences)
	b.Silences = slices.DeleteFunc(b.Silences, func(s Silence) bool { return s.Of == of })
	return len(b.Silences) < before
}

// record opens what a round has found, resolves what it would have found and did not, and fires what is due.
func (b *Book) record(r round) {
	// A slow round must not undo a later one. A lead of more than a minute is a wrong clock's.
	if lead := b.Changed.Sub(r.at); lead > 0 && lead < time.Minute {
		return
	}
	found := map[string]bool{}
	for _, check := range slices.Sorted(maps.Keys(r.results)) {
		for _, f := range r.results[check].findings {
			found[f.Key()] = true
			b.keepOpen(f, check, r)
		}
	}
	b.Silences = slices.DeleteFunc(b.Silences, func(s Silence) bool { return !s.Until.After(r.at) })
	for _, a := range b.Open() {
		switch {
		case !found[a.Key()] && r.clears(a):
			delete(b.Alerts, a.Key())
			if b.Changed = r.at; a.Told != 0 {
				a.Priority = a.Told // for whoever was woken by it
				b.announce(Resolved, a, r.at)
			}
		case (a.Told == 0 || a.Priority < a.Told) && b.SilencedUntil(a.Finding, r.at).IsZero():
			a.Told, a.Notice = a.Priority, b.announce(Firing, a, r.at)
			b.Alerts[a.Key()] = a
		}
	}
	b.forget(r.at)
}

func (b *Book) keepOpen(f Finding, check string, r round) {
	a, open := b.Alerts[f.Key()]
	if !open {
		a.Since, b.Changed = r.at, r.at
	}
	if a.Finding != f || r.at.Sub(a.Seen).Abs() >= watchEvery/2 { // else there is nothing to store
		a.Finding, a.Check, a.Finder, a.Seen = f, check, r.machine, r.at
	}
	b.Alerts[f.Key()] = a
}

func (b *Book) announce(state string, a Alert, now time.Time) int64 {
	b.Numbered++
	b.Notices = append(b.Notices, Notice{Number: b.Numbered, State: state, At: now, Key: a.Key(), Finding: a.Finding, Since: a.Since})
	return b.Numbered
}

// stands reports whether a notice is the firing of an alert that is still open.
func (b Book) stands(n Notice) bool { return b.Alerts[n.Key].Notice == n.Number }

func (b *Book) forget(now time.Time) {
	b.Notices = slices.DeleteFunc(b.Notices, func(n Notice) bool {
		for _, r := range b.Routes {
			if n.Number > r.Through && now.Sub(n.At) < keepUndelivered {
				return false
			}
		}
		return n.Number <= b.Numbered-keptNotices && !b.stands(n)
	})
}

// adopt takes in what one process did alone, since a notice, while it could store nothing.
// Where others did the same, people hear twice rather than never.
func (b *Book) adopt(own Book, since int64) {
	for _, n := range own.Notices {
		undelivered := false
		for _, r := range own.Routes {
			undelivered = undelivered || n.Number > r.Through
		}
		if n.Number > since && undelivered {
			b.announce(n.State, Alert{Finding: n.Finding, Since: n.Since}, n.At)
		}
	}
	for key, a := range own.Alerts {
		if _, known := b.Alerts[key]; !known && a.Notice > since {
			a.Notice = 0
			b.Alerts[key] = a
		}
	}
}
