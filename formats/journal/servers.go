package journal

import "path"

// ProbeFolder holds the segments of end-to-end probes.
const ProbeFolder = "probes/logs"

// Spooled is a file of a server's log that an arrival was made from.
type Spooled struct {
	Name string `json:"name"`
	// Run is that of the log which wrote it, as in the server's account.
	Run string `json:"run"`
	// Entries counts its requests and beacons.
	Entries int64 `json:"entries"`
}

// Probes returns the part of the batch that is for probes' records. They arrive
// with the rest but in segments of their own, which no reader of logs is given.
func (b *Batch) Probes() *Batch {
	if b.probes == nil {
		b.probes = NewMemoryBatch()
	}
	return b.probes
}

// cutProbes is cut for an arrival's probes.
func (b *Batch) cutProbes(arrival *Arrival) [][]spilledBlock {
	apart := Arrival{ID: arrival.ID, Source: arrival.Source}
	contents := b.Probes().cut(&apart)
	for _, segment := range apart.Segments {
		segment.Key = path.Join(ProbeFolder, path.Base(segment.Key))
		arrival.Probes = append(arrival.Probes, segment)
	}
	return contents
}
