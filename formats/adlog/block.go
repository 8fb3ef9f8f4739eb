// Package adlog is the binary log: self-contained records, sealed into
// checksummed blocks of protobuf columns. A segment is a file of blocks of one
// request hour. See adlogpb/block.proto for a block's layout.
package adlog

import (
	"iter"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog/adlogpb"
	"example.com/sprocket/formats/frame"
)

// The magic is not UTF-8, so no transaction id can pass for a block.
var format = frame.Format{Magic: [4]byte{0xfe, 'L', 'O', 'G'}, Version: 1}

const invalidBit = 0x80

// Block is a decoded block whose columns have been checked.
type Block struct {
	columns adlogpb.Block
}

// Hour returns the request hour of every record in the block.
func (b *Block) Hour() Hour { return Hour(b.columns.Hour) }

// Placement is the records of one request, or one ad, that describe it alike.
type Placement struct {
	Transaction TransactionID
	Context     Context
	Ad          Ad
	Position    uint16
	// Continues is set if the placement before was of the same transaction.
	Continues bool

	codes  []byte
	delays []int64
}

// Len returns the number of records.
func (p *Placement) Len() int { return len(p.codes) }

// Event returns what is particular to record i. Its delay is from the request.
func (p *Placement) Event(i int) (event ad.Event, delay Millis, invalid bool) {
	return ad.Event(p.codes[i] &^ invalidBit), Millis(p.delays[i]), p.codes[i]&invalidBit != 0
}

// Placements yields the block's records in groups. Each is good until the next.
func (b *Block) Placements() iter.Seq[*Placement] {
	return func(yield func(*Placement) bool) {
		c := &b.columns
		var p Placement
		var idAt, placementAt, adAt, eventAt int
		requestTime := b.Hour().Start()
		for t, placements := range c.PlacementCount {
			p.Transaction = c.Ids[idAt : idAt+int(c.IdLength[t])]
			idAt += len(p.Transaction)
			requestTime += Millis(c.RequestTimeStep[t])
			p.Context = Context{
				RequestTime: requestTime, Site: c.Site[t], Video: c.Video[t], Owner: c.Owner[t], Distributor: c.Distributor[t],
				Viewer: c.Viewer[t], Revision: c.Revision[t],
				Country: ad.Country(c.Country[t]), Slot: ad.Slot(c.Slot[t]), Device: ad.Device(c.Device[t]),
			}
			for i := range placements {
				p.Continues, p.Position, p.Ad = i > 0, uint16(c.Position[placementAt]), Ad{}
				if p.Position > 0 {
					p.Ad.LineItem, p.Ad.Creative, p.Ad.Seller = c.LineItem[adAt], c.Creative[adAt], c.Seller[adAt]
					p.Ad.Model, p.Ad.Price = ad.PriceModel(c.PriceModel[adAt]), ad.Micros(c.Price[adAt])
					p.Ad.OwnerShare, p.Ad.DistributorShare = ad.Share(c.OwnerShare[adAt]), ad.Share(c.DistributorShare[adAt])
					adAt++
				}
				eventEnd := eventAt + int(c.EventCount[placementAt])
				p.codes, p.delays = c.Event[eventAt:eventEnd], c.Delay[eventAt:eventEnd]
				placementAt, eventAt = placementAt+1, eventEnd
				if !yield(&p) {
					return
				}
			}
		}
	}
}

// Records yields the block's records. Each is good until the next.
func (b *Block) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		var r Record
		for p := range b.Placements() {
			r = Record{Transaction: p.Transaction, Context: p.Context, Position: p.Position, Ad: p.Ad}
			for i := range p.Len() {
				var delay Millis
				r.Event, delay, r.Invalid = p.Event(i)
				if r.Time = p.Context.RequestTime + delay; !yield(&r) {
					return
				}
			}
		}
	}
}
