// Package facts is the file that reduce leaves for rollups: an hour's counted
// requests and ads, once for each network that is a party to them and holding
// only what that network may see.
//
// A file has a section for each network, so a rollup reads only its own, and
// facts know their quarter of the hour, so any zone's day can be cut from them.
// Neither shards nor zones are baked in: changing them redoes no hour.
//
// A section is frames of requests, then frames of ads. Each frame holds a block.
// The frames after the last section hold the [Index], as JSON.
package facts

import (
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/table"
)

var format = frame.Format{Magic: [4]byte{0xfe, 'F', 'C', 'T'}, Version: 1}

// QuartersPerHour is the resolution of facts in time. Every zone's offset has
// been a whole number of quarters since 1972.
const QuartersPerHour = 4

// Fact is a request or an ad as one network sees it. It has no padding, so
// that its bytes can be hashed.
type Fact struct {
	Owner, Distributor, Site, Video int64

	Seller  int64
	Revenue ad.Micros
	// These four, and Model, are 0 unless the network is the seller.
	LineItem, Creative int64
	Gross              ad.Micros
	// OwedToOwner is the owner's part, if that is another network. What is left
	// of Gross after it and Revenue is owed to the distributor.
	OwedToOwner ad.Micros

	// Viewer is the hash of an ad's viewer, if that is known.
	Viewer uint64

	// Counted has [ad.Request] for a request, and then [ad.Served] if it was filled.
	Counted ad.EventSet
	Country ad.Country
	Slot    ad.Slot
	Device  ad.Device
	Quarter uint8
	Model   ad.PriceModel
}

// Index describes a file.
type Index struct {
	Key      string     `json:"key"`
	Hour     adlog.Hour `json:"hour"`
	Sections Sections   `json:"sections"`
}

// Section describes one network's facts.
type Section struct {
	Network  int64                    `json:"network"`
	Requests Range                    `json:"requests"`
	Ads      Range                    `json:"ads"`
	Quarters [QuartersPerHour]Summary `json:"quarters"`
}

// Range is a run of frames.
type Range struct {
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
	Facts  int64 `json:"facts"`
}

// Summary is what is known of some facts without reading them.
type Summary struct {
	// Digest is the sum of the facts' hashes, so their order, and how they are
	// spread over files, make no difference to it.
	Digest uint64 `json:"digest,omitzero,string"`
	table.Sums
}

// Add takes in the summary of more facts.
func (s *Summary) Add(other Summary) {
	s.Digest += other.Digest
	s.Sums.Add(other.Sums)
}
