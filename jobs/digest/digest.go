// Package digest writes the operator's daily summary: the business of one day across
// all networks, and what needs attention now.
package digest

import (
	"time"

	"example.com/sprocket/jobs/capacity"
	"example.com/sprocket/warehouse/querylog"
)

// Listed is how many of each kind of thing a digest names.
const Listed = 5

// Digest is for the operator alone, as it has every network's figures and queries.
type Digest struct {
	Date     string    `json:"date"`
	Business *Business `json:"business"`
	// The next three are as of Written, whatever the date.
	Behind   Behind           `json:"lines_behind"`
	Alerts   []Alert          `json:"open_alerts"`
	Capacity []capacity.Gauge `json:"capacity"`
	// SlowQueries are those of the date in UTC.
	SlowQueries []querylog.Entry `json:"slow_queries"`
	// Slower are the queries that the latest benchmark found much slower than the one before did.
	Slower []querylog.Result `json:"slower_queries"`
	// Problems say why parts are missing, under their names. The rest goes out all the same.
	Problems map[Part]string `json:"problems,omitempty"`
	Written  time.Time       `json:"written"`
}

// Part is a digest's heading.
type Part string

// The parts.
const (
	OfBusiness Part = "Business"
	OfBehind   Part = "Lines behind"
	OfAlerts   Part = "Open alerts"
	OfCapacity Part = "Capacity"
	OfQueries  Part = "Slow queries"
)

// Behind is the lines that may miss their goals.
type Behind struct {
	Count int `json:"count"`
	// Worst are the first few, by how far they are behind.
	Worst []LateLine `json:"worst"`
}

// LateLine is a line that may miss its goal.
type LateLine struct {
	ID      int64  `json:"line_item_id"`
	Network int64  `json:"network_id"`
	Warning string `json:"warning"`
}

// Alert is one that is open.
type Alert struct {
	Priority string    `json:"priority"`
	Message  string    `json:"message"`
	Since    time.Time `json:"since"`
}

// Slower returns the results that took half as long again as before, and by more than chance would add, without their plans.
func Slower(results []querylog.Result) (slower []querylog.Result) {
	const noise = 100 * time.Millisecond
	for _, r := range results {
		if r.Before > 0 && r.Median > r.Before*3/2+noise {
			r.Plan = ""
			slower = append(slower, r)
		}
	}
	return slower
}
