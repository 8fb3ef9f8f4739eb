package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// Damage is a stretch of a segment that could not be read.
type Damage struct {
	Segment Segment
	Stretch frame.DamageError
	// Lost counts the records lost in the whole segment.
	Lost int64
}

func (d Damage) String() string {
	return fmt.Sprintf("%s: %s; %d of the file's %d records are lost", d.Segment.Key, d.Stretch.Error(), d.Lost, d.Segment.Records)
}

var readers = sync.Pool{New: func() any { return new(adlog.Reader) }}

// Read calls visit with each whole block of some segments, in order, and returns
// what it had to skip. A segment that is missing altogether is an error: it is
// more likely misplaced than lost, and nothing should be rebuilt without it.
func Read(ctx context.Context, files store.Store, segments []Segment, visit func(*adlog.Block) error) (damage []Damage, err error) {
	reader, _ := readers.Get().(*adlog.Reader)
	defer readers.Put(reader)
	keys := func(yield func(string) bool) {
		for i := 0; i < len(segments) && yield(segments[i].Key); {
			i++
		}
	}
	unread := segments
	for content, err := range store.GetEach(ctx, files, keys) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return damage, fmt.Errorf("read logs: %w", err)
		}
		skipped, err := readSegment(reader, unread[0], content, visit)
		if err != nil {
			return damage, err
		}
		damage, unread = append(damage, skipped...), unread[1:]
	}
	return damage, nil
}

func readSegment(reader *adlog.Reader, segment Segment, content []byte, visit func(*adlog.Block) error) (damage []Damage, err error) {
	reader.Reset(bytes.NewReader(content), max(segment.Size, int64(len(content))), segment.Hour)
	var records int64
	for {
		block, err := reader.Next()
		if skipped, ok := errors.AsType[*frame.DamageError](err); ok {
			damage = append(damage, Damage{Segment: segment, Stretch: *skipped})
			continue
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", segment.Key, err)
		}
		records += int64(block.Len())
		if err := visit(block); err != nil {
			return nil, err
		}
	}
	if records > segment.Records || records < segment.Records && len(damage) == 0 {
		return nil, fmt.Errorf("%s holds %d records, but the journal says %d", segment.Key, records, segment.Records)
	}
	for i := range damage {
		damage[i].Lost = segment.Records - records
	}
	return damage, nil
}
