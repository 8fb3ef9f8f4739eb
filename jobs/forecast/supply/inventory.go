// Package supply says what there is to sell, and which promised lines could use it.
//
// The daily run builds an [Inventory]: stand-ins for the projected requests,
// sorted into classes that no sponsorship or guaranteed line tells apart, and
// each such line's classes as the decision's own matcher finds them. A [Market]
// lays those classes over the days to come, for a solver to allocate.
package supply

import (
	"encoding/binary"
	"iter"
	"strings"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/forecast/sample"
)

const (
	minuteLength = adlog.Millis(time.Minute / time.Millisecond)
	dayLength    = 24 * 60 * minuteLength
	// usualSpot is the length of an ad until some line has been booked.
	usualSpot = 30 * time.Second
)

// Inventory is the projected requests in classes, and the promised lines' eligibility.
// It is stored as a gob.
type Inventory struct {
	// Position is that of the catalog whose lines it has.
	Position snapshot.Position
	Terms    Terms
	Lines    []Line // by id

	// Projection has stand-ins in place of the sample's requests, in no order of
	// time. They are numbered from 0, through all its days.
	Projection sample.Projection
	// Videos holds what the catalog knew of the projection's texts as keys of videos.
	Videos []Video
	// Visits holds the requests of some whole viewers, by viewer and time.
	Visits []Visit

	ClassOf []uint32 // by stand-in
	Classes []Class
}

// Video is a video, or nothing if it has no owner.
type Video struct {
	Owner         int64
	Series, Genre string
}

// Class is requests that every line of an inventory treats alike.
type Class struct {
	// Parties is zero where nobody may sell them.
	decision.Parties
	// Places is how many ads of the usual length one holds.
	Places uint8
}

// Line is a sponsorship or a guaranteed line.
type Line struct {
	snapshot.Booking
	Dayparted bool
	// Reach is the part of its requests that its frequency cap leaves it.
	Reach float64
	// Classes are those that it suits, whatever the date.
	Classes ClassSet
	// Supply is what those come to on each day of its flight, rights aside, from the
	// projection's start. It is nil for a line that was booked since.
	Supply []float32
}

// ClassSet is numbers of classes, each as a varint of its distance from the one before.
type ClassSet []byte

func packClasses(classes []uint32) (set ClassSet) {
	var last uint32
	for _, class := range classes {
		set, last = binary.AppendUvarint(set, uint64(class-last)), class
	}
	return set
}

// appendTo appends the classes, in ascending order.
func (s ClassSet) appendTo(classes []uint32) []uint32 {
	var class uint32
	for i := 0; i < len(s); i++ {
		distance := uint64(s[i])
		if distance >= 0x80 { // seldom, and the call is dear
			var size int
			distance, size = binary.Uvarint(s[i:])
			i += size - 1
		}
		class += uint32(distance)
		classes = append(classes, class)
	}
	return classes
}

// Build classifies a projection's requests for a snapshot's promised lines.
// It keeps as many stand-ins as a trial with few says that there is room for.
func Build(s *snapshot.Snapshot, p *sample.Projection) *Inventory {
	inv, size := classify(s, p, leastStandIns), 1
	for _, line := range inv.Lines {
		size += len(line.Classes)
	}
	if standIns := min(mostStandIns, len(inv.ClassOf)*mostClassBytes/size); standIns > leastStandIns {
		inv = classify(s, p, standIns)
	}
	calendar := newCalendar(s, inv, inv.Start())
	stock := newStock(inv, calendar)
	for i := range inv.Lines {
		if c := calendar.claim(&inv.Lines[i]); c != nil {
			c.Supply = stock.supplyOf(c)
		}
	}
	return inv
}

func classify(s *snapshot.Snapshot, p *sample.Projection, standIns int) *Inventory {
	inv := &Inventory{Position: s.Position()}
	inv.Projection, inv.Visits = thin(p, standIns)
	inv.Videos = make([]Video, len(inv.Projection.Texts))
	for i, key := range inv.Projection.Texts {
		if video, found := s.Video(key); found {
			inv.Videos[i] = Video{video.Network, strings.Clone(video.Series), strings.Clone(video.Genre)}
		}
	}
	spot := spotLength(s)
	numbers := map[Class]uint32{}
	var matcher decision.Matcher
	for _, request := range inv.requests() {
		class := Class{Places: uint8(max(1, request.MaxAds))}
		if request.MaxDuration > 0 {
			class.Places = uint8(min(max(1, request.MaxDuration/spot), time.Duration(class.Places)))
		}
		if parties, known := matcher.Begin(s, request); known {
			class.Parties = parties
		}
		number, seen := numbers[class]
		if !seen {
			number = uint32(len(inv.Classes))
			numbers[class], inv.Classes = number, append(inv.Classes, class)
		}
		inv.ClassOf = append(inv.ClassOf, number)
	}
	inv.Terms = termsOf(s, inv.Classes)
	inv.Rebook(s, func(int64) bool { return true })
	return inv
}

func promised(b snapshot.Booking) bool { return b.Priority <= ad.Guaranteed }

// spotLength returns the mean length of the promised lines' creatives.
func spotLength(s *snapshot.Snapshot) time.Duration {
	var total, count time.Duration
	for _, line := range s.Lines() {
		for i := 0; promised(line.Booking) && !line.Paused && i < line.Creatives(); i++ {
			total, count = total+line.Duration(i), count+1
		}
	}
	if total == 0 {
		return usualSpot
	}
	return total / count
}

// Start returns when the projection starts.
func (inv *Inventory) Start() adlog.Millis { return inv.Projection.Future[0].Start }

// End returns when the projection ends.
func (inv *Inventory) End() adlog.Millis {
	return inv.Start() + adlog.Millis(len(inv.Projection.Future))*dayLength
}

// requests yields each stand-in's number and its request, on the first day that replays it.
func (inv *Inventory) requests() iter.Seq2[int, *decision.Request] {
	return func(yield func(int, *decision.Request) bool) {
		p, number := &inv.Projection, 0
		video := new(videoOfRequest)
		request := decision.Request{Library: video}
		for _, day := range p.Days {
			for i := range day.Requests {
				r := &day.Requests[i]
				p.Describe(r, &request)
				request.Time, request.Viewer, *video = day.Start+adlog.Millis(r.Offset), nil, videoOfRequest(inv.Videos[r.Video])
				if r.Viewer == 0 {
					request.Viewer = decision.Anonymous{}
				}
				if !yield(number, &request) {
					return
				}
				number++
			}
		}
	}
}

// videoOfRequest is a library of the one video that is about to be asked for.
// It lets a snapshot without videos match requests.
type videoOfRequest Video

func (v *videoOfRequest) Video(*snapshot.Snapshot, []byte) (snapshot.Property, decision.Presence) {
	if v.Owner == 0 {
		return snapshot.Property{}, decision.Absent
	}
	return snapshot.Property{Network: v.Owner, Series: v.Series, Genre: v.Genre}, decision.Present
}
