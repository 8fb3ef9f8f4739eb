// Package mapreduce turns an hour's log records into counted requests and ads.
//
// An hour that fits in one task's memory goes straight to a reduce. A larger
// one is cut into partitions, which maps combine and shuffle into buckets by
// transaction, and then has a reduce for each bucket. Tasks exchange only files.
package mapreduce

import (
	"fmt"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/correction"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
)

// Logs is segments of one request hour, and the rule by which to read them.
type Logs struct {
	Hour        adlog.Hour        `json:"hour"`
	Segments    []journal.Segment `json:"segments,omitempty"`
	ExpireAfter time.Duration     `json:"expire_after"`
}

// Counts measures the segments.
func (l Logs) Counts() (counts adlog.Counts) {
	for _, segment := range l.Segments {
		counts.Add(segment.Counts)
	}
	return counts
}

// Unmoved returns the logs as they arrived, which identifies them wherever they lie.
func (l Logs) Unmoved() Logs {
	l.Segments = journal.Unmoved(l.Segments)
	return l
}

// MapInput is a log partition.
type MapInput struct {
	Logs
	Buckets int `json:"buckets"`
}

// PlanMaps cuts an hour's logs into partitions that each fit in memory, or
// returns none if the whole hour does. Segments stay in order of arrival: the
// records of one ad arrive close together, and a late log changes only the last
// partition.
func PlanMaps(logs Logs, memory int64) []MapInput {
	buckets := int((memoryFor(logs.Counts()) + memory - 1) / memory)
	if buckets <= 1 {
		return nil
	}
	var maps []MapInput
	var used int64
	for _, segment := range logs.Segments {
		needs := memoryFor(segment.Counts)
		if used += needs; len(maps) == 0 || used > memory {
			maps, used = append(maps, MapInput{Logs: Logs{Hour: logs.Hour, ExpireAfter: logs.ExpireAfter}, Buckets: buckets}), needs
		}
		last := &maps[len(maps)-1]
		last.Segments = append(last.Segments, segment)
	}
	return maps
}

// ReduceInput is one bucket of an hour: shuffled by maps, or, if there were
// none, all of the hour's logs.
type ReduceInput struct {
	Logs
	Shuffled []Shuffled `json:"shuffled,omitempty"`
	// Settled is the fates that maps have settled. The first bucket reports them.
	Settled table.Fates `json:"settled"`
	// Corrections are those in force that touch the hour.
	Corrections correction.Changes `json:"corrections,omitempty"`
}

// Counts measures what the reduce reads.
func (in ReduceInput) Counts() adlog.Counts {
	counts := in.Logs.Counts()
	for _, shuffled := range in.Shuffled {
		counts.Add(shuffled.Counts)
	}
	return counts
}

// PlanReduces returns the buckets of an hour, given what its maps made.
func PlanReduces(logs Logs, maps []MapOutput) []ReduceInput {
	switch {
	case len(logs.Segments) == 0:
		return nil
	case len(maps) == 0:
		return []ReduceInput{{Logs: logs}}
	}
	reduces := make([]ReduceInput, len(maps[0].Buckets))
	for _, output := range maps {
		reduces[0].Settled.Add(output.Settled)
		for bucket, shuffled := range output.Buckets {
			reduces[bucket].Hour = logs.Hour
			reduces[bucket].Shuffled = append(reduces[bucket].Shuffled, shuffled)
		}
	}
	return reduces
}

// keyPrefix starts the keys of an attempt's files in a folder. Readers skip
// files by the name=value in their paths.
func keyPrefix(folder string, hour adlog.Hour, attempt string) string {
	start := hour.Start().Time()
	return fmt.Sprintf("warehouse/%s/utc_date=%s/%02d-%s", folder, start.Format(time.DateOnly), start.Hour(), attempt)
}
