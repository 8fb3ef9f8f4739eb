package mapreduce

import (
	"context"
	"fmt"
	"sync"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

// workspace is a task's large buffers, which are cheaper to reuse than to get
// from the kernel again.
type workspace struct {
	combiner
	logs journal.Reader
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func borrowWorkspace(counts adlog.Counts) *workspace {
	w, _ := workspaces.Get().(*workspace)
	w.reset(counts)
	return w
}

// MapOutput is a partition, combined and shuffled.
type MapOutput struct {
	Key     string      `json:"key"`
	Buckets []Shuffled  `json:"buckets"`
	Settled table.Fates `json:"settled"`
	// Damage describes each stretch of the logs that could not be read.
	Damage []string `json:"-"`
}

// Map combines a log partition and writes it out by bucket.
func Map(ctx context.Context, files store.Store, attempt string, in MapInput) (MapOutput, error) {
	w := borrowWorkspace(in.Counts())
	defer workspaces.Put(w)
	damage, err := w.readLogs(ctx, files, in.Logs)
	if err != nil {
		return MapOutput{}, err
	}
	key := keyPrefix("shuffle", in.Hour, attempt) + ".arrows.s2"
	buckets, err := w.writeShuffle(ctx, files, key, in.Buckets)
	return MapOutput{Key: key, Buckets: buckets, Settled: w.fates, Damage: damage}, err
}

func (w *workspace) readLogs(ctx context.Context, files store.Store, logs Logs) (damage []string, err error) {
	expireAfter := adlog.Millis(logs.ExpireAfter.Milliseconds())
	for _, segment := range logs.Segments {
		before := w.fates.Records
		skipped, err := w.logs.Read(ctx, files, segment, func(block *adlog.Block) error {
			w.addBlock(block, expireAfter)
			return nil
		})
		if err != nil {
			return nil, err
		}
		read := w.fates.Records - before
		if len(skipped) == 0 && read != segment.Records {
			return nil, fmt.Errorf("%s holds %d records, but the journal says %d", segment.Key, read, segment.Records)
		}
		for _, stretch := range skipped {
			w.fates.DamagedBytes += stretch.Length
			damage = append(damage, fmt.Sprintf("%s; %d of the file's %d records are lost", stretch, segment.Records-read, segment.Records))
		}
	}
	return damage, nil
}
