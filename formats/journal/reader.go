package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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
	return fmt.Sprintf("%s: %s; %d of the file's %d records are lost", d.Segment.Place().File, d.Stretch.Error(), d.Lost, d.Segment.Records)
}

var readers = sync.Pool{New: func() any { return new(adlog.Reader) }}

// Read calls visit with each whole block of some segments, in order, and returns
// what it had to skip. A segment that is missing altogether is an error: it is
// more likely misplaced than lost, and nothing should be rebuilt without it.
func Read(ctx context.Context, files store.Store, segments []Segment, visit func(*adlog.Block) error) (damage []Damage, err error) {
	reader, _ := readers.Get().(*adlog.Reader)
	defer readers.Put(reader)
	err = eachContent(ctx, files, segments, func(segment Segment, content []byte) error {
		skipped, err := readSegment(reader, segment, content, visit)
		damage = append(damage, skipped...)
		return err
	})
	return damage, err
}

// eachContent calls visit with the bytes of each segment. Neighbours that lie in one file cost one read.
func eachContent(ctx context.Context, files store.Store, segments []Segment, visit func(Segment, []byte) error) error {
	if len(segments) == 1 && segments[0].Moved.File != "" {
		content, err := segments[0].Moved.read(ctx, files)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("read logs: %w", err)
		}
		return visit(segments[0], content)
	}
	keys := func(yield func(string) bool) {
		for i, segment := range segments {
			if file := segment.Place().File; (i == 0 || file != segments[i-1].Place().File) && !yield(file) {
				return
			}
		}
	}
	unread := segments
	for content, err := range store.GetEach(ctx, files, keys) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("read logs: %w", err)
		}
		for file := unread[0].Place().File; len(unread) > 0 && unread[0].Place().File == file; unread = unread[1:] {
			if err := visit(unread[0], unread[0].within(content)); err != nil {
				return err
			}
		}
	}
	return nil
}

// read spares one who goes segment by segment a whole joined file for each. It pads as [Segment.within] does.
func (p Place) read(ctx context.Context, files store.Store) ([]byte, error) {
	file, err := files.OpenRange(ctx, p.File, p.Offset, p.Length)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := make([]byte, p.Length)
	_, err = io.ReadFull(store.Reader(file), content[:file.Size()])
	return content, err
}

// within returns a segment's part of its file. Zeros stand for what the file
// has lost at its end, so that is as much damage wherever the segment is moved.
func (s Segment) within(file []byte) []byte {
	place, size := s.Place(), int64(len(file))
	if s.Moved.File != "" {
		file = file[min(size, place.Offset):min(size, place.Offset+place.Length)]
	}
	if lost := place.Length - int64(len(file)); lost > 0 {
		return slices.Concat(file, make([]byte, lost))
	}
	return file
}

func readSegment(reader *adlog.Reader, segment Segment, content []byte, visit func(*adlog.Block) error) (damage []Damage, err error) {
	reader.Reset(bytes.NewReader(content), int64(len(content)), segment.Hour)
	var records int64
	for {
		block, err := reader.Next()
		if skipped, ok := errors.AsType[*frame.DamageError](err); ok {
			skipped.Offset += segment.Moved.Offset
			damage = append(damage, Damage{Segment: segment, Stretch: *skipped})
			continue
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", segment.Place().File, err)
		}
		records += int64(block.Len())
		if err := visit(block); err != nil {
			return nil, err
		}
	}
	if records > segment.Records || records < segment.Records && len(damage) == 0 {
		return nil, fmt.Errorf("%s holds %d records, but the journal says %d", segment.Place().File, records, segment.Records)
	}
	for i := range damage {
		damage[i].Lost = segment.Records - records
	}
	return damage, nil
}
