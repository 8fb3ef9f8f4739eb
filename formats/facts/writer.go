package facts

import (
	"io"
	"iter"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/facts/factspb"
)

// blockFacts keeps a decoded block in cache.
const blockFacts = 4096

// Writer writes the sections of a file.
type Writer struct {
	file           io.Writer
	offset         int64
	columns        factspb.Block
	payload, frame []byte
}

// NewWriter returns a writer at the start of a file.
func NewWriter(file io.Writer) *Writer { return &Writer{file: file} }

// WriteSection writes all facts of one network.
func (w *Writer) WriteSection(network int64, requests, ads iter.Seq[*Fact]) (section Section, err error) {
	section.Network = network
	if section.Requests, err = w.writeRange(requests, &section); err == nil {
		section.Ads, err = w.writeRange(ads, &section)
	}
	return section, err
}

func (w *Writer) writeRange(facts iter.Seq[*Fact], section *Section) (Range, error) {
	written := Range{Offset: w.offset}
	for fact := range facts {
		summary := &section.Quarters[fact.Quarter]
		summary.Digest += xxh3.Hash(unsafe.Slice((*byte)(unsafe.Pointer(fact)), unsafe.Sizeof(*fact)))
		summary.Count(fact.Counted, fact.Gross, fact.Revenue)
		w.add(fact)
		if written.Facts++; written.Facts%blockFacts == 0 {
			if err := w.flush(); err != nil {
				return Range{}, err
			}
		}
	}
	err := w.flush()
	written.Length = w.offset - written.Offset
	return written, err
}

func (w *Writer) add(f *Fact) {
	c := &w.columns
	c.Quarter = append(c.Quarter, f.Quarter)
	c.Counted = append(c.Counted, uint32(f.Counted))
	c.Video = append(c.Video, f.Video)
	c.Owner = append(c.Owner, f.Owner)
	c.Distributor = append(c.Distributor, f.Distributor)
	c.Site = append(c.Site, f.Site)
	c.Country = append(c.Country, uint32(f.Country))
	c.Slot = append(c.Slot, uint8(f.Slot))
	c.Device = append(c.Device, uint8(f.Device))
	if !f.Counted.Has(ad.Request) {
		c.Seller = append(c.Seller, f.Seller)
		c.Revenue = append(c.Revenue, int64(f.Revenue))
		c.LineItem = append(c.LineItem, f.LineItem)
		c.Creative = append(c.Creative, f.Creative)
		c.Gross = append(c.Gross, int64(f.Gross))
	}
}

func (w *Writer) flush() error {
	if len(w.columns.Counted) == 0 {
		return nil
	}
	size := w.columns.SizeVT()
	w.payload = slices.Grow(w.payload[:0], size)[:size]
	if _, err := w.columns.MarshalToSizedBufferVT(w.payload); err != nil {
		return err
	}
	w.columns.ResetVT()
	w.frame = format.Append(w.frame[:0], w.payload)
	w.offset += int64(len(w.frame))
	_, err := w.file.Write(w.frame)
	return err
}
