// Package ad is the vocabulary that the catalog, the logs and the tables share:
// events, dimensions and money. The numbers of its constants are stored in
// logs and never change.
package ad

import "math/bits"

// Event is something that happened to a request or to an ad in its response.
type Event uint8

// The events, in the order that breaks ties between records.
const (
	Request Event = iota
	Served
	Impression
	Start
	FirstQuartile
	Midpoint
	ThirdQuartile
	Complete
	Click
	Skip
	Error
)

// EventNames holds each event's name at its number.
var EventNames = [...]string{
	"request", "served", "impression", "start", "first_quartile", "midpoint",
	"third_quartile", "complete", "click", "skip", "error",
}

func (e Event) String() string { return EventNames[e] }

// EventSet holds each event at most once.
type EventSet uint16

// With returns the set with e added.
func (s EventSet) With(e Event) EventSet { return s | 1<<e }

// Has reports whether e is in the set.
func (s EventSet) Has(e Event) bool { return s&(1<<e) != 0 }

// Count returns 1 if e is in the set, else 0.
func (s EventSet) Count(e Event) int64 { return int64(s >> e & 1) }

// Len returns the number of events in the set.
func (s EventSet) Len() int { return bits.OnesCount16(uint16(s)) }

// Slot is where a break stands in its video.
type Slot uint8

// The slots.
const (
	Preroll Slot = iota
	Midroll
	Postroll
)

// SlotNames holds each slot's name at its number.
var SlotNames = [...]string{"preroll", "midroll", "postroll"}

func (s Slot) String() string { return SlotNames[s] }

// Device is the kind of screen.
type Device uint8

// The devices.
const (
	UnknownDevice Device = iota
	Desktop
	Phone
	Tablet
	TV
)

// DeviceNames holds each device's name at its number.
var DeviceNames = [...]string{"unknown", "desktop", "phone", "tablet", "tv"}

func (d Device) String() string { return DeviceNames[d] }

// Country is an ISO 3166 alpha-2 code as a number below [Countries]. The zero
// value is ZZ, unknown.
type Country uint16

// Countries is the number of two-letter codes.
const Countries = 26 * 26

// ParseCountry reads a two-letter code in either case.
func ParseCountry(code string) (Country, bool) {
	if len(code) != 2 {
		return 0, false
	}
	const lowerCase = 'a' - 'A'
	first, second := 'z'-(code[0]|lowerCase), 'z'-(code[1]|lowerCase)
	if first >= 26 || second >= 26 {
		return 0, false
	}
	return Country(first)*26 + Country(second), true
}

var countryCodes = func() (codes [Countries]string) {
	for c := range codes {
		codes[c] = string([]byte{'Z' - byte(c/26), 'Z' - byte(c%26)})
	}
	return codes
}()

func (c Country) String() string { return countryCodes[c] }

// Dimensions is a set of the dimensions that a network may omit from its reports.
type Dimensions uint8

// The dimensions that may be omitted.
const (
	VideoDimension Dimensions = 1 << iota
	CreativeDimension
	CountryDimension
	DeviceDimension
)

// DimensionNames holds each dimension's name at the number of its bit.
var DimensionNames = [...]string{"video", "creative", "country", "device"}

// Has reports whether d is in the set.
func (s Dimensions) Has(d Dimensions) bool { return s&d != 0 }

// Probe is the id of the end-to-end probe's network, site, line item and creative. No catalog can have it.
const Probe int64 = -1

// Video ids that stand for no row of the catalog.
const (
	NoVideo       int64 = 0  // the request named none
	LongTailVideo int64 = -1 // all of a day's little-watched videos
)
