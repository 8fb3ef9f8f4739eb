// Package monitor turns what checks find into alerts, which fire once, resolve,
// and reach people though the store or the databases are down.
//
// Nobody is in charge. Any process may make a round: it runs checks, and records
// their findings in the [Book], which adds a [Notice] for each alert that fires or
// resolves. Each channel then works through the notices at its own pace.
package monitor

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Priority says how soon someone must look. The lowest number is the most urgent.
type Priority int

// The priorities. While a P1 or a P2 is open, the home is unhealthy.
const (
	// P1 is for now: ads are not served, or numbers are wrong or being lost.
	P1 Priority = iota + 1
	// P2 is for today: something has stopped, and customers will notice if it stays so.
	P2
	// P3 is for when there is time.
	P3
)

func (p Priority) String() string { return fmt.Sprintf("P%d", int(p)) }

// Finding is something that is wrong now.
type Finding struct {
	// Kind is the alert's name in docs/monitoring.md, as in server-down.
	Kind string `json:"kind"`
	// Subject tells findings of one kind apart, as a server's name does. It stays the same while the trouble lasts.
	Subject  string   `json:"subject,omitzero"`
	Priority Priority `json:"priority"`
	// Message is a sentence or two for operators.
	Message string `json:"message"`
	// Page is the path of the console's page that tells more, if one does.
	Page string `json:"page,omitzero"`
	// Public is what every network's users are told, if anything. It names nothing of any network.
	Public string `json:"public,omitzero"`
}

// Key identifies the finding's alert.
func (f Finding) Key() string {
	if f.Subject == "" {
		return f.Kind
	}
	return f.Kind + "/" + f.Subject
}

// Check looks for trouble, and changes nothing. It runs twice a minute and whenever
// someone asks for the status, so it takes milliseconds on a home of any size.
type Check struct {
	Name string
	// Find returns all that is wrong. With an error, that may be only part.
	Find func(ctx context.Context, now time.Time) ([]Finding, error)
	// Slow lifts the limit on its time, and leaves it to the monitor DAG. Its alerts stand in between.
	Slow bool
	// Public says that its findings may have something for networks' users.
	Public bool
}

// Quick returns the checks that are not slow.
func Quick(checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Slow })
}
