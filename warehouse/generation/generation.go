// Package generation says which files are the warehouse.
//
// A shard's manifest lists its files, partition by partition, with all but one
// month in pages of their own. A generation names one manifest for each shard,
// and the generation with the highest number is live. All of these are written
// once, so a switch is the creation of one small file, and a reader sees all of
// it or none.
package generation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

const version = 1

// Folder is where in the store all that is made from logs and catalog lies.
const Folder = "warehouse"

const generations store.Series = Folder + "/generations"

// Shard names a set of files that is loaded as one.
type Shard string

// The shards that belong to no networks.
const (
	Hours Shard = "hours" // the log-level tables and the ledger
	Names Shard = "names"
	Days  Shard = "days" // no files: how much of the logs each local day has counted
	// Probes has the latest day of end-to-end probes.
	Probes Shard = "probes"
	// Forecasts has a partition for each forecast that is kept. No load touches it.
	Forecasts Shard = "forecasts"
)

// NetworkShard returns the name of a shard that holds networks.
func NetworkShard(number int) Shard { return Shard("shard-" + strconv.Itoa(number)) }

// HoldsNetworks reports whether a shard is one of [NetworkShard].
func (s Shard) HoldsNetworks() bool { return strings.HasPrefix(string(s), "shard-") }

// grows reports whether a shard gains partitions as time goes by.
func (s Shard) grows() bool { return s.HoldsNetworks() || s == Hours || s == Days }

// Number is the inverse of [NetworkShard].
func (s Shard) Number() int {
	number, _ := strconv.Atoi(strings.TrimPrefix(string(s), "shard-"))
	return number
}

// Generation is the warehouse at one moment. Number 0 is the empty one.
type Generation struct {
	Number    int64            `json:"-"`
	Version   int              `json:"version"`
	Manifests map[Shard]string `json:"manifests"`
	Holds     map[Shard]Hold   `json:"holds,omitempty"`
	// Kept says what retention has left.
	Kept Horizons `json:"kept,omitzero"`
	// Purges counts the switches after which no old file may linger on a node.
	Purges int64 `json:"purges,omitzero"`
	// Retired are the keys of what the generation before had and this one lacks.
	Retired []string `json:"retired,omitempty"`
}

// Manifest is the content of a shard.
type Manifest struct {
	Written time.Time
	// Partitions, which are in order, lack those of Pages: the pages that have not been opened.
	Partitions []Partition
	Pages      []Page
	// Ledger is the partitions' fates as a table, in the shard of hours.
	Ledger []table.File
	// Settings identifies those of all networks that belonged in the shard at its last load.
	Settings uint64

	opened []openPage
}

// Span is the time that a partition covers, in UTC.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Overlaps reports whether two spans share any time.
func (s Span) Overlaps(other Span) bool {
	return s.Start.Before(other.End) && other.Start.Before(s.End)
}

// Month returns the UTC month in which a span starts.
func (s Span) Month() Span {
	year, month, _ := s.Start.UTC().Date()
	start := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return Span{start, start.AddDate(0, 1, 0)}
}

// cover returns the shortest span that has both. The zero span has no time.
func (s Span) cover(other Span) Span {
	if other == (Span{}) {
		return s
	}
	if s.Start.IsZero() || other.Start.Before(s.Start) {
		s.Start = other.Start
	}
	if other.End.After(s.End) {
		s.End = other.End
	}
	return s
}

// Partition is the files that one task made. The partitions of a shard that
// cover the same span are replaced together.
type Partition struct {
	Span
	// Attempt identifies the partition: it is the try that made it.
	Attempt string       `json:"attempt"`
	Files   []table.File `json:"files"`
	// Date and Networks are those of a rollup, and Settings identifies theirs at the time.
	Date     table.Date `json:"date,omitzero"`
	Networks []int64    `json:"networks,omitempty"`
	Settings uint64     `json:"settings,omitzero,string"`
	// Parties are the networks in a rollup's sales, in any role. A load notes them.
	Parties []int64 `json:"parties,omitempty"`
	// Fates, Facts and Digest are those of a reduce.
	Fates  table.Fates `json:"fates,omitzero"`
	Facts  facts.File  `json:"facts,omitzero"`
	Digest uint64      `json:"digest,omitzero,string"`
	// Tally is the key of a reduce's counts toward goals, and Through the last arrival that it read.
	Tally   string `json:"tally,omitempty"`
	Through int64  `json:"through,omitempty"`
	// Counted is for the shard of days. A reduce has only its corrections.
	Counted Counted `json:"counted,omitzero"`
	// Without, for the shard of days, names the shards that were held when the day was loaded.
	Without []Shard `json:"without,omitempty"`
}

// Keys returns those of a partition's tables, facts and tally.
func (p Partition) Keys() []string {
	return slices.DeleteFunc(append(table.Keys(p.Files), p.Facts.Key, p.Tally), func(key string) bool { return key == "" })
}

// Counted is the logs that a local day was made from.
type Counted struct {
	// Records is how many the journal had for the hours that the day touches.
	Records int64 `json:"records"`
	// Through is the last arrival that those are from.
	Through int64 `json:"through,omitempty"`
	// Until is when the last of those hours with any records ends.
	Until time.Time `json:"until"`
	// Corrections identifies those that were applied to them. It is 0 for none.
	Corrections uint64 `json:"corrections,omitzero,string"`
}

// Files returns the tables of a shard, but for those in pages that are not open.
func (m Manifest) Files() []table.File {
	files := slices.Clone(m.Ledger)
	for _, partition := range m.Partitions {
		files = append(files, partition.Files...)
	}
	return files
}

// Keys returns those of all that a manifest names, but for what is in pages that are not open.
func (m Manifest) Keys() []string {
	keys := append(table.Keys(m.Ledger), m.Opened()...)
	for _, page := range m.Pages {
		keys = append(keys, page.Key)
	}
	for _, partition := range m.Partitions {
		keys = append(keys, partition.Keys()...)
	}
	return keys
}

// FilesOf returns the files of one table in some partitions.
func FilesOf(partitions []Partition, name table.Name) (files []table.File) {
	for _, partition := range partitions {
		for _, file := range partition.Files {
			if file.Table == name {
				files = append(files, file)
			}
		}
	}
	return files
}

// Live returns the generation that readers see.
func Live(ctx context.Context, files store.Store) (Generation, error) {
	number, text, err := generations.Last(ctx, files)
	if err != nil || number == 0 {
		return Generation{Manifests: map[Shard]string{}}, err
	}
	return decodeGeneration(number, text)
}

// Files returns all files of a generation.
func (g Generation) Files(ctx context.Context, files store.Store) ([]table.File, error) {
	var all []table.File
	for _, shard := range slices.Sorted(maps.Keys(g.Manifests)) {
		manifest, err := ReadManifest(ctx, files, g.Manifests[shard])
		if err != nil {
			return nil, err
		}
		all = append(all, manifest.Files()...)
	}
	return all, nil
}

func readGeneration(ctx context.Context, files store.Store, number int64) (Generation, error) {
	text, err := get(ctx, files, generations.Key(number))
	if err != nil {
		return Generation{}, err
	}
	return decodeGeneration(number, text)
}

func decodeGeneration(number int64, text []byte) (Generation, error) {
	g := Generation{Number: number}
	if err := frame.DecodeJSON(text, version, &g); err != nil {
		return g, unreadable(generations.Key(number), err)
	}
	return g, nil
}

// get reads a generation or a manifest.
func get(ctx context.Context, files store.Store, key string) ([]byte, error) {
	data, err := store.Get(ctx, files, key)
	if errors.Is(err, fs.ErrNotExist) {
		err = unreadable(key, err)
	}
	return data, err
}

func unreadable(key string, cause error) error {
	if errors.Is(cause, frame.ErrNewer) {
		return fmt.Errorf("%s: %w", key, cause)
	}
	return fmt.Errorf("%s: %w; restore it from a backup or, if no logs have expired, delete the store's %s folder and backfill all dates", key, cause, Folder)
}
