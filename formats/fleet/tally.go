package fleet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
)

// Counts are the events on which a goal can depend. They are whole in a
// [Tally], and fractions where they are weighted or estimated.
type Counts struct{ Served, Impressions, Clicks, Completes float64 }

// Add adds other counts so many times.
func (c *Counts) Add(other Counts, times float64) {
	c.Served += other.Served * times
	c.Impressions += other.Impressions * times
	c.Clicks += other.Clicks * times
	c.Completes += other.Completes * times
}

// Billed returns the count of the event for which a price model charges.
func (c Counts) Billed(model ad.PriceModel) float64 {
	return [...]float64{ad.CPM: c.Impressions, ad.CPC: c.Clicks, ad.CPCV: c.Completes}[model]
}

// CountsOf returns the counts of one ad's events.
func CountsOf(events ad.EventSet) Counts {
	count := func(e ad.Event) float64 { return float64(events.Count(e)) }
	return Counts{count(ad.Served), count(ad.Impression), count(ad.Click), count(ad.Complete)}
}

// Minute is a minute, counted from the Unix epoch.
type Minute int64

// MinuteOf returns the minute in which a time since 1970 falls.
func MinuteOf(t time.Time) Minute { return Minute(t.Unix() / 60) }

// Time returns the minute's first instant.
func (m Minute) Time() time.Time { return time.Unix(int64(m)*60, 0).UTC() }

// Hour returns the hour in which the minute falls.
func (m Minute) Hour() adlog.Hour { return adlog.Hour(m / 60) }

// Cell is a line item's ads that were requested in one minute.
type Cell struct {
	Line, Seller int64
	Minute       Minute
}

// Period is the requests of one hour whose video or site is a network's.
type Period struct {
	Network int64
	Hour    adlog.Hour
}

// TrafficHours is how far back periods matter.
const TrafficHours = 7 * 24

// Tally is what pacing needs to know of some records. The zero value is empty.
type Tally struct {
	Ads      map[Cell]Counts
	Requests map[Period]float64
}

// AddAds adds to a cell.
func (t *Tally) AddAds(cell Cell, counts Counts) {
	if t.Ads == nil {
		t.Ads = map[Cell]Counts{}
	}
	counts.Add(t.Ads[cell], 1)
	t.Ads[cell] = counts
}

// AddRequests adds to a period.
func (t *Tally) AddRequests(period Period, requests float64) {
	if t.Requests == nil {
		t.Requests = map[Period]float64{}
	}
	t.Requests[period] += requests
}

// Add adds another tally.
func (t *Tally) Add(other Tally) {
	for cell, counts := range other.Ads {
		t.AddAds(cell, counts)
	}
	for period, requests := range other.Requests {
		t.AddRequests(period, requests)
	}
}

// Since returns what has been added to a tally since an earlier state of it.
func (t Tally) Since(earlier Tally) (added Tally) {
	for cell, counts := range t.Ads {
		if counts.Add(earlier.Ads[cell], -1); counts != (Counts{}) {
			added.AddAds(cell, counts)
		}
	}
	for period, requests := range t.Requests {
		added.AddRequests(period, requests-earlier.Requests[period])
	}
	return added
}

// Empty reports whether nothing has been added.
func (t *Tally) Empty() bool { return len(t.Ads)+len(t.Requests) == 0 }

// Count adds a record, unless it is a probe's or the warehouse will find it invalid or expired.
// Only the warehouse can tell a duplicate.
func (t *Tally) Count(r *adlog.Record, expireAfter time.Duration) {
	c := &r.Context
	if age := int64(r.Time - c.RequestTime); r.Invalid || r.IsProbe() || max(age, -age) > expireAfter.Milliseconds() {
		return
	}
	if r.Event == ad.Request {
		t.AddRequests(Period{c.Owner, c.RequestTime.Hour()}, 1)
		if c.Distributor != c.Owner {
			t.AddRequests(Period{c.Distributor, c.RequestTime.Hour()}, 1)
		}
	} else if counts := CountsOf(ad.EventSet(0).With(r.Event)); counts != (Counts{}) {
		t.AddAds(Cell{r.Ad.LineItem, r.Ad.Seller, MinuteOf(c.RequestTime.Time())}, counts)
	}
}

var tallyFormat = frame.Format{Magic: [4]byte{0xfe, 'T', 'L', 'Y'}, Version: 1}

// Encode returns a frame of varints: the number of cells, the cells, and the periods.
func (t Tally) Encode() []byte {
	payload := appendNumbers(nil, int64(len(t.Ads)))
	for cell, c := range t.Ads {
		payload = appendNumbers(payload, cell.Line, cell.Seller, int64(cell.Minute), int64(c.Served), int64(c.Impressions), int64(c.Clicks), int64(c.Completes))
	}
	for period, requests := range t.Requests {
		payload = appendNumbers(payload, period.Network, int64(period.Hour), int64(requests))
	}
	return tallyFormat.Append(nil, payload)
}

func appendNumbers(to []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		to = binary.AppendVarint(to, n)
	}
	return to
}

// DecodeTally is the inverse of [Tally.Encode].
func DecodeTally(data []byte) (t Tally, _ error) {
	var frames frame.Reader
	frames.Reset(tallyFormat, bytes.NewReader(data), 0, int64(len(data)))
	payload, err := frames.Next()
	if err != nil {
		return t, err
	}
	next := func() int64 {
		n, size := binary.Varint(payload)
		if size <= 0 {
			size, err = len(payload), errors.New("a tally ends in the middle of a row")
		}
		payload = payload[size:]
		return n
	}
	count := func() float64 { return float64(next()) }
	cells := next()
	t.Ads = make(map[Cell]Counts, max(0, min(cells, int64(len(payload)))))
	for ; cells > 0 && err == nil; cells-- {
		t.Ads[Cell{next(), next(), Minute(next())}] = Counts{count(), count(), count(), count()}
	}
	for len(payload) > 0 {
		t.AddRequests(Period{next(), adlog.Hour(next())}, count())
	}
	return t, err
}

// MarshalJSON gives the base64 of [Tally.Encode].
func (t Tally) MarshalJSON() ([]byte, error) { return json.Marshal(t.Encode()) }

// UnmarshalJSON is the inverse of [Tally.MarshalJSON].
func (t *Tally) UnmarshalJSON(text []byte) error {
	var data []byte
	err := json.Unmarshal(text, &data)
	if err == nil {
		*t, err = DecodeTally(data)
	}
	return err
}
