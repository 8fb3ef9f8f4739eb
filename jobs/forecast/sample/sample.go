// Package sample draws a weighted sample of logged requests, and projects it
// onto days to come.
//
// [Draw] reads one UTC day of logs. It keeps viewers whole, so that frequency
// caps bite, and keeps more of those in rare segments. [Assemble] joins the last
// days into a [Sample], and [Project] lays those over the future, weekday on
// weekday, scaled to the traffic that is expected.
package sample

import (
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
)

const hoursPerDay = 24

// Sample is some whole UTC days of weighted requests.
type Sample struct {
	Days  []Day // in order
	Rates Rates
	// Viewers is the highest [Request.Viewer].
	Viewers int

	// Requests hold indexes of these, in place of what many share.
	Networks  []int64
	Texts     [][]byte              // the first is empty
	KeyValues [][]decision.KeyValue // the first is empty
}

// Day is the sample of one UTC day.
type Day struct {
	Start    adlog.Millis
	Requests []Request // in order of time
}

// Request is a logged request, with all that the decision asks about.
type Request struct {
	Viewer uint64 // numbered from 1; 0 if there is none
	// Weight is how many requests it stands for. A viewer has one weight a day.
	Weight      float32
	Offset      uint32 // milliseconds into the day
	MaxDuration time.Duration

	Distributor         uint32 // in Networks
	Site, Video, Region uint32 // in Texts
	KeyValues           uint32 // in KeyValues
	// Cell numbers its distributor and hour among those that its day has. [Project] sets it.
	Cell uint32

	Country ad.Country
	Slot    ad.Slot
	Device  ad.Device
	MaxAds  uint8
	// Passing says that another viewer makes it in each week of a projection.
	Passing bool
}

func (r *Request) hour() int { return int(r.Offset / uint32(time.Hour.Milliseconds())) }

// VideoKeys returns those that the requests ask for, each once.
func (s *Sample) VideoKeys() (keys []string) {
	seen := make([]bool, len(s.Texts))
	for _, day := range s.Days {
		for i := range day.Requests {
			if video := day.Requests[i].Video; !seen[video] {
				keys, seen[video] = append(keys, string(s.Texts[video])), true
			}
		}
	}
	return keys
}

// Describe sets what a request says of itself, and leaves the rest of to alone.
func (s *Sample) Describe(r *Request, to *decision.Request) {
	to.Site, to.Video, to.Region, to.KeyValues = s.Texts[r.Site], s.Texts[r.Video], s.Texts[r.Region], s.KeyValues[r.KeyValues]
	to.Slot, to.Country, to.Device = r.Slot, r.Country, r.Device
	to.MaxAds, to.MaxDuration = int(r.MaxAds), r.MaxDuration
}
