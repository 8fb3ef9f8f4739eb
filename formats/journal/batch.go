package journal

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

const (
	// SegmentSize is where a busy hour is cut, so that map tasks can share it and
	// readers can hold several segments whole.
	SegmentSize = 1 << 20
	// parallelUploads lets one segment be written while others wait for the disk.
	parallelUploads = 4
)

// Batch is an arrival being put together. Its blocks wait in one spill file,
// however many hours they are of, and the store sees nothing until Commit.
type Batch struct {
	spill  *os.File // nil if the blocks wait in memory
	probes *Batch

	mu     sync.Mutex
	size   int64
	blocks map[adlog.Hour][]spilledBlock
}

type spilledBlock struct {
	content *io.SectionReader
	counts  adlog.Counts
}

// NewBatch starts an empty batch that spills into a folder.
func NewBatch(tempDir string) (*Batch, error) {
	spill, err := store.Spill(tempDir)
	if err != nil {
		return nil, err
	}
	return &Batch{spill: spill, blocks: map[adlog.Hour][]spilledBlock{}}, nil
}

// NewMemoryBatch starts an empty batch that needs no disk. The caller bounds its size.
func NewMemoryBatch() *Batch { return &Batch{blocks: map[adlog.Hour][]spilledBlock{}} }

// Close frees the spill file.
func (b *Batch) Close() error {
	if b.spill == nil {
		return nil
	}
	return b.spill.Close()
}

func (b *Batch) add(hour adlog.Hour, block []byte, counts adlog.Counts) error {
	b.mu.Lock()
	offset, size := b.size, int64(len(block))
	b.size += size
	content := io.NewSectionReader(b.spill, offset, size)
	if b.spill == nil {
		content = io.NewSectionReader(bytes.NewReader(bytes.Clone(block)), 0, size)
	}
	b.blocks[hour] = append(b.blocks[hour], spilledBlock{content: content, counts: counts})
	b.mu.Unlock()
	if b.spill == nil {
		return nil
	}
	_, err := b.spill.WriteAt(block, offset)
	return err
}

// Commit files what the batch's writers have flushed, by request hour, and then
// records it in the journal. A batch without records leaves no entry.
func (b *Batch) Commit(ctx context.Context, files store.Store, source Source) (Arrival, error) {
	arrival := newEntry(source)
	contents := append(b.cut(&arrival), b.cutProbes(&arrival)...)
	segments := slices.Concat(arrival.Segments, arrival.Probes)
	if len(contents) == 0 {
		return arrival, nil
	}
	enter := record
	if source.Kind == Import {
		p, err := announce(ctx, files, arrival)
		if err != nil {
			return Arrival{}, err
		}
		enter = p.record
	}
	uploads, uploadCtx := errgroup.WithContext(ctx)
	uploads.SetLimit(parallelUploads)
	for i, segment := range segments {
		uploads.Go(func() error { return upload(uploadCtx, files, segment.Key, contents[i]) })
	}
	if err := uploads.Wait(); err != nil {
		for _, segment := range segments {
			_ = files.Delete(context.WithoutCancel(ctx), segment.Key) // one that stays is in no journal, so counts nothing
		}
		return Arrival{}, err
	}
	// The segments stay if this fails, as the entry may be there all the same.
	err := enter(ctx, files, &arrival)
	return arrival, err
}

// cut gives an arrival its segments, and returns the blocks of each.
func (b *Batch) cut(arrival *Arrival) (contents [][]spilledBlock) {
	for _, hour := range slices.Sorted(maps.Keys(b.blocks)) {
		for blocks := b.blocks[hour]; len(blocks) > 0; {
			segment := Segment{Key: segmentKey(hour, *arrival), Hour: hour}
			taken := 0
			for ; taken < len(blocks) && segment.Size < SegmentSize; taken++ {
				segment.Size += blocks[taken].content.Size()
				segment.Add(blocks[taken].counts)
			}
			arrival.Segments, contents, blocks = append(arrival.Segments, segment), append(contents, blocks[:taken]), blocks[taken:]
		}
	}
	return contents
}

// segmentKey names an arrival's next segment.
func segmentKey(hour adlog.Hour, arrival Arrival) string {
	writer := string(arrival.Source.Kind)
	if arrival.Source.Kind == Server {
		writer = arrival.Source.Name
	}
	return fileKey(hour, writer, arrival.ID, len(arrival.Segments))
}

func fileKey(hour adlog.Hour, writer, entry string, ordinal int) string {
	return fmt.Sprintf("%s/%s-%s-%d.log", HourFolder(hour), writer, entry, ordinal)
}

// HourFolder is where the files of a request hour lie.
func HourFolder(hour adlog.Hour) string { return hour.Start().Time().Format(hourLayout) }

const (
	dateLayout = "logs/2006-01-02"
	hourLayout = dateLayout + "/15"
)

// DateFolder holds the folders of a UTC date's hours.
func DateFolder(date time.Time) string { return date.Format(dateLayout) }

// HourOfKey returns the request hour of a segment's file, and whether the key is such a file's.
func HourOfKey(key string) (adlog.Hour, bool) {
	start, err := time.Parse(hourLayout, path.Dir(key))
	return adlog.HourOf(start), err == nil && path.Ext(key) == ".log"
}

func upload(ctx context.Context, files store.Store, key string, blocks []spilledBlock) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return store.Write(ctx, files, key, func(w io.Writer) error {
		buffer := make([]byte, 64<<10)
		for _, block := range blocks {
			if _, err := io.CopyBuffer(w, io.NewSectionReader(block.content, 0, block.content.Size()), buffer); err != nil {
				return err
			}
		}
		return nil
	})
}
