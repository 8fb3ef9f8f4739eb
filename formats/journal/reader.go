package journal

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// Damage is a stretch of a segment that could not be read.
type Damage struct {
	Key string
	frame.DamageError
}

func (d Damage) String() string { return d.Key + ": " + d.Error() }

// Reader reads segments, reusing its buffers. The zero value is ready to use.
type Reader struct {
	blocks adlog.Reader
}

// Read calls visit with each whole block of a segment, and returns what it had
// to skip. A segment that is missing altogether is an error: it is more likely
// misplaced than lost, and nothing should be rebuilt without it.
func (r *Reader) Read(ctx context.Context, files store.Store, segment Segment, visit func(*adlog.Block) error) ([]Damage, error) {
	file, err := files.Open(ctx, segment.Key)
	if err != nil {
		return nil, fmt.Errorf("read log segment: %w", err)
	}
	defer file.Close()

	var damage []Damage
	r.blocks.Reset(file, max(segment.Size, file.Size()), segment.Hour)
	for ctx.Err() == nil {
		block, err := r.blocks.Next()
		if skipped, ok := errors.AsType[*frame.DamageError](err); ok {
			damage = append(damage, Damage{Key: segment.Key, DamageError: *skipped})
			continue
		}
		if errors.Is(err, io.EOF) {
			return damage, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", segment.Key, err)
		}
		if err := visit(block); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}
