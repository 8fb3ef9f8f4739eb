package adlog

import (
	"errors"
	"io"
	"math"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog/adlogpb"
	"example.com/sprocket/formats/frame"
)

// Reader reads the blocks of a segment. Reset it to reuse its buffers.
type Reader struct {
	frames frame.Reader
	hour   Hour
	block  Block
}

// Reset points the reader at a segment of an hour that was sealed with size bytes.
func (r *Reader) Reset(segment io.ReaderAt, size int64, hour Hour) {
	r.frames.Reset(format, segment, 0, size)
	r.hour = hour
}

// Next returns the next block, which is good until the next call. It returns a
// [*frame.DamageError] for bytes that it skipped, and [io.EOF] at the end.
func (r *Reader) Next() (*Block, error) {
	payload, err := r.frames.Next()
	if err != nil {
		return nil, err
	}
	columns := &r.block.columns
	columns.ResetVT()
	if err = columns.UnmarshalVT(payload); err == nil {
		err = check(columns, r.hour)
	}
	if err != nil {
		return nil, r.frames.Reject(err.Error())
	}
	return &r.block, nil
}

// check makes sure of all that readers of a block take for granted.
func check(c *adlogpb.Block, hour Hour) error {
	switch {
	case Hour(c.Hour) != hour:
		return errors.New("the block is of another hour")
	case !tablesFit(c):
		return errors.New("the block's columns differ in length")
	case !inRange(c) || !eventsFit(c):
		return errors.New("the block holds an impossible value")
	}
	return nil
}

func tablesFit(c *adlogpb.Block) bool {
	ads := 0
	for _, position := range c.Position {
		ads += int(min(position, 1))
	}
	return allEqual(len(c.PlacementCount), len(c.IdLength), len(c.RequestTimeStep), len(c.Site), len(c.Video), len(c.Owner),
		len(c.Distributor), len(c.Viewer), len(c.Revision), len(c.Country), len(c.Slot), len(c.Device)) &&
		allEqual(sum(c.IdLength), len(c.Ids)) &&
		allEqual(sum(c.PlacementCount), len(c.EventCount), len(c.Position)) &&
		allEqual(ads, len(c.LineItem), len(c.Creative), len(c.Seller), len(c.PriceModel), len(c.Price),
			len(c.OwnerShare), len(c.DistributorShare)) &&
		allEqual(sum(c.EventCount), len(c.Event), len(c.Delay))
}

func inRange(c *adlogpb.Block) bool {
	var intoHour Millis
	for _, step := range c.RequestTimeStep {
		if intoHour += Millis(step); intoHour < 0 || intoHour >= millisPerHour {
			return false
		}
	}
	for i, share := range c.OwnerShare {
		if uint64(share)+uint64(c.DistributorShare[i]) > uint64(ad.WholeShare) {
			return false
		}
	}
	return !slices.Contains(c.IdLength, 0) &&
		allBelow(c.Country, ad.Countries) && allBelow(c.Slot, len(ad.SlotNames)) && allBelow(c.Device, len(ad.DeviceNames)) &&
		allBelow(c.Position, math.MaxUint16+1) && allBelow(c.PriceModel, len(ad.PriceModelNames)) &&
		allBelow(c.Price, int(ad.MaxPrice)+1)
}

// eventsFit reports whether requests have only their own event, and ads only theirs.
func eventsFit(c *adlogpb.Block) bool {
	const adEvents = 1<<len(ad.EventNames) - 1 - 1<<ad.Request
	codes := c.Event
	for i, count := range c.EventCount {
		var events uint64
		for _, code := range codes[:count] {
			events |= 1 << min(code&^invalidBit, 63)
		}
		allowed := [...]uint64{1 << ad.Request, adEvents}[min(c.Position[i], 1)]
		if codes = codes[count:]; events&^allowed != 0 {
			return false
		}
	}
	return true
}

func allEqual(first int, rest ...int) bool {
	for _, n := range rest {
		if n != first {
			return false
		}
	}
	return true
}

func allBelow[T uint8 | uint32 | int64](column []T, limit int) bool {
	for _, value := range column {
		if uint64(value) >= uint64(limit) {
			return false
		}
	}
	return true
}

func sum(column []uint32) (total int) {
	for _, value := range column {
		total += int(value)
	}
	return total
}
