package adlog

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/packed"
	"example.com/sprocket/formats/viewer"
)

// Viewer returns the viewer of one of [Block.Transactions].
func (b *Block) Viewer(transaction int) uint64 { return uint64(b.viewer[transaction]) }

// SwapViewers returns a segment with other viewers and nothing else changed. Damage
// may hide a viewer, so it becomes zeros, which are just as many damaged bytes.
func SwapViewers(segment []byte, hour Hour, swap viewer.Swap) (swapped []byte, _ error) {
	var r Reader
	r.Reset(bytes.NewReader(segment), int64(len(segment)), hour)
	for {
		block, err := r.Next()
		offset, length := r.frames.Last()
		_, damaged := errors.AsType[*frame.DamageError](err)
		switch {
		case errors.Is(err, io.EOF):
			return swapped, nil
		case damaged:
			swapped = append(swapped, make([]byte, length)...)
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(block.viewer, func(hash int64) bool { return swap.Changes(uint64(hash)) }):
			swapped = append(swapped, segment[offset:offset+length]...)
		default:
			for i, hash := range block.viewer {
				block.viewer[i] = int64(swap(uint64(hash)))
			}
			block.message.Viewer = packed.Pack(nil, block.viewer)
			payload, err := block.message.MarshalVT()
			if err != nil {
				return nil, err
			}
			swapped = format.Append(swapped, payload)
		}
	}
}
