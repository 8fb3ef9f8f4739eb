package facts

import (
	"errors"
	"io"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/facts/factspb"
	"example.com/sprocket/formats/frame"
)

// Reader reads facts, reusing its buffers. The zero value is ready to use.
type Reader struct {
	frames  frame.Reader
	columns factspb.Block
	facts   []Fact
}

// Read calls visit with the facts in a range, a block at a time. Unlike a log,
// facts can be made again, so any damage is an error.
func (r *Reader) Read(file io.ReaderAt, within Range, visit func([]Fact) error) error {
	r.frames.Reset(format, file, within.Offset, within.Length)
	for {
		payload, err := r.frames.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		r.columns.ResetVT()
		if err := r.columns.UnmarshalVT(payload); err != nil {
			return err
		}
		if err := visit(r.rows()); err != nil {
			return err
		}
	}
}

func (r *Reader) rows() []Fact {
	c := &r.columns
	r.facts = slices.Grow(r.facts[:0], len(c.Counted))[:len(c.Counted)]
	clear(r.facts)
	for i := range r.facts {
		f := &r.facts[i]
		f.Owner, f.Distributor, f.Site, f.Video = c.Owner[i], c.Distributor[i], c.Site[i], c.Video[i]
		f.Counted, f.Quarter = ad.EventSet(c.Counted[i]), c.Quarter[i]
		f.Country, f.Slot, f.Device = ad.Country(c.Country[i]), ad.Slot(c.Slot[i]), ad.Device(c.Device[i])
	}
	for i, seller := range c.Seller {
		f := &r.facts[i]
		f.Seller, f.Revenue = seller, ad.Micros(c.Revenue[i])
		f.LineItem, f.Creative, f.Gross = c.LineItem[i], c.Creative[i], ad.Micros(c.Gross[i])
	}
	return r.facts
}
