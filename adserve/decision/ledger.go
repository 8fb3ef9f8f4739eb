package decision

import (
	"time"

	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
)

// PlayWindow is how long after its request an ad is still expected to play.
const PlayWindow = 15 * time.Minute

// Ledger is what has been delivered, as far as its keeper knows. It outlives
// snapshots, and is for one goroutine.
type Ledger struct {
	accounts map[int64]*account
	// window holds what each minute has added to the accounts' recent counts.
	window      map[fleet.Minute]map[*account]fleet.Counts
	windowStart fleet.Minute
	traffic     traffic
}

type account struct {
	seller int64
	total  fleet.Counts
	recent fleet.Counts // of requests within the play window
	// days holds the two latest on the seller's clock, by parity: around
	// midnight, servers' clocks differ on which is today.
	days [2]dayCounts
}

type dayCounts struct {
	day daypart.Day
	at  fleet.Minute // some minute of that day
	fleet.Counts
}

func (a *account) on(day daypart.Day) fleet.Counts {
	if d := &a.days[day&1]; d.day == day {
		return d.Counts
	}
	return fleet.Counts{}
}

// NewLedger returns a ledger in which nothing has been delivered up to a time.
func NewLedger(now time.Time) *Ledger {
	l := &Ledger{accounts: map[int64]*account{}, window: map[fleet.Minute]map[*account]fleet.Counts{}, traffic: newTraffic()}
	l.advance(now)
	return l
}

// Add takes in a tally so many times: -1 takes it out again. The snapshot gives the sellers' clocks.
func (l *Ledger) Add(s *snapshot.Snapshot, t fleet.Tally, times float64) {
	l.AddSettled(s, t, times)
	for cell, counts := range t.Ads {
		l.AddRecent(cell, counts, times)
	}
}

// AddSettled is Add for ads from which no more events are expected.
func (l *Ledger) AddSettled(s *snapshot.Snapshot, t fleet.Tally, times float64) {
	for cell, counts := range t.Ads {
		l.AddFinal(s, cell, counts, times)
	}
	for period, requests := range t.Requests {
		l.AddRequests(period, requests*times)
	}
}

// AddFinal counts ads toward goals. It is all that is needed for ads that have
// had every event that they will get, as in the warehouse or a simulation.
func (l *Ledger) AddFinal(s *snapshot.Snapshot, cell fleet.Cell, counts fleet.Counts, times float64) {
	a, day := l.account(cell), s.Clock(cell.Seller, cell.Minute.Time()).Day
	a.total.Add(counts, times)
	d := &a.days[day&1]
	if d.day < day && cell.Minute < l.windowStart+minutesPerDay { // or a wrong clock's day would displace today
		*d = dayCounts{day: day, at: cell.Minute}
	}
	if d.day == day {
		d.Add(counts, times)
	}
}

// AddRecent says of ads counted by [Ledger.AddFinal] that they may get more
// events, until the play window has passed.
func (l *Ledger) AddRecent(cell fleet.Cell, counts fleet.Counts, times float64) {
	if cell.Minute < l.windowStart {
		return
	}
	a, minute := l.account(cell), l.window[cell.Minute]
	if minute == nil {
		minute = map[*account]fleet.Counts{}
		l.window[cell.Minute] = minute
	}
	sum := minute[a]
	sum.Add(counts, times)
	minute[a] = sum
	a.recent.Add(counts, times)
}

// AddRequests adds to the traffic from which daily shapes are learned.
func (l *Ledger) AddRequests(period fleet.Period, requests float64) { l.traffic.add(period, requests) }

func (l *Ledger) account(cell fleet.Cell) *account {
	a := l.accounts[cell.Line]
	if a == nil {
		a = &account{seller: cell.Seller}
		l.accounts[cell.Line] = a
	}
	return a
}

// advance gives up on the ads that have not played within the window.
func (l *Ledger) advance(now time.Time) {
	l.windowStart = max(l.windowStart, fleet.MinuteOf(now.Add(-PlayWindow)))
	for minute, added := range l.window {
		if minute < l.windowStart {
			for a, counts := range added {
				a.recent.Add(counts, -1)
			}
			delete(l.window, minute)
		}
	}
	l.traffic.advance(now)
}

// Tally returns a tally that gives a new ledger this one's totals, days and traffic.
func (l *Ledger) Tally() (t fleet.Tally) {
	for line, a := range l.accounts {
		earlier := a.total
		for _, d := range a.days {
			t.AddAds(fleet.Cell{Line: line, Seller: a.seller, Minute: d.at}, d.Counts)
			earlier.Add(d.Counts, -1)
		}
		t.AddAds(fleet.Cell{Line: line, Seller: a.seller}, earlier)
	}
	for network, history := range l.traffic.networks {
		for _, h := range history.requests {
			if network != anyNetwork {
				t.AddRequests(fleet.Period{Network: network, Hour: h.hour}, h.requests)
			}
		}
	}
	return t
}
