package adlog

import (
	"math"
	"time"

	"example.com/sprocket/formats/ad"
)

// Record is one event with all that is needed to count and bill it.
type Record struct {
	Transaction TransactionID
	Context     Context
	// Position is the ad's place in the response, from 1. It is 0 for the
	// request itself, which has no Ad.
	Position uint16
	Ad       Ad
	Event    ad.Event
	Time     Millis
	Invalid  bool // robot traffic
	// Query is on a request's own record alone, so that no token carries it.
	Query PackedQuery
}

// IsProbe reports whether the record is of an end-to-end probe, and so of no customer.
func (r *Record) IsProbe() bool { return r.Context.Site == ad.Probe }

// Unplaced is the position of an ad whose log does not give one. A response may
// have many such ads, which their line items and creatives tell apart.
const Unplaced = math.MaxUint16

// Context is what a record says of its request.
type Context struct {
	RequestTime Millis
	Site        int64
	Video       int64
	Owner       int64
	Distributor int64
	Viewer      uint64 // a keyed hash; 0 if there is none
	// Revision is that of the catalog from which the record was stamped.
	Revision uint32
	Country  ad.Country
	Slot     ad.Slot
	Device   ad.Device
}

// Ad is what a record says of the ad that was chosen.
type Ad struct {
	LineItem int64
	Creative int64
	Seller   int64
	ad.Terms
}

// Millis is an instant, in milliseconds since the Unix epoch.
type Millis int64

// Time returns the instant in UTC.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// Hour returns the hour in which an instant since 1970 falls.
func (m Millis) Hour() Hour { return Hour(m / millisPerHour) }

// Hour is a UTC hour, counted from the Unix epoch.
type Hour int64

const millisPerHour = Millis(time.Hour / time.Millisecond)

// HourOf returns the hour in which a time since 1970 falls.
func HourOf(t time.Time) Hour { return Millis(t.UnixMilli()).Hour() }

// Start returns the hour's first instant.
func (h Hour) Start() Millis { return Millis(h) * millisPerHour }
