package mapreduce

import (
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
)

// row is an entry, with what it shares with others taken out.
type row struct {
	idLength   uint32 // 0 on a row of the same transaction as the row above
	newContext uint8  // 0 if it has the context of the row above, else the next
	event      ad.Event
	position   uint16
	counted    ad.EventSet
	delay      adlog.Millis // from the request
	ad         uint32       // in the stream's dictionary
}

// setting is the part of a context that many have in common.
type setting struct {
	site, owner, distributor int64
	revision                 uint32
}

// request is the rest of a context.
type request struct {
	time    adlog.Millis
	video   int64
	viewer  uint64
	setting uint32 // in the stream's dictionary
	country ad.Country
	slot    ad.Slot
	device  ad.Device
}

var (
	rowColumns = columns[row]{
		number("id_length", func(r *row) *uint32 { return &r.idLength }),
		number("new_context", func(r *row) *uint8 { return &r.newContext }),
		number("position", func(r *row) *uint16 { return &r.position }),
		number("counted", func(r *row) *ad.EventSet { return &r.counted }),
		number("event", func(r *row) *ad.Event { return &r.event }),
		number("delay", func(r *row) *adlog.Millis { return &r.delay }),
		number("ad", func(r *row) *uint32 { return &r.ad }),
	}
	requestColumns = columns[request]{
		number("request_time", func(r *request) *adlog.Millis { return &r.time }),
		number("video", func(r *request) *int64 { return &r.video }),
		number("viewer", func(r *request) *uint64 { return &r.viewer }),
		number("setting", func(r *request) *uint32 { return &r.setting }),
		number("country", func(r *request) *ad.Country { return &r.country }),
		number("slot", func(r *request) *ad.Slot { return &r.slot }),
		number("device", func(r *request) *ad.Device { return &r.device }),
	}
	settingColumns = columns[setting]{
		number("site", func(s *setting) *int64 { return &s.site }),
		number("owner", func(s *setting) *int64 { return &s.owner }),
		number("distributor", func(s *setting) *int64 { return &s.distributor }),
		number("revision", func(s *setting) *uint32 { return &s.revision }),
	}
	adColumns = columns[adlog.Ad]{
		number("line_item", func(a *adlog.Ad) *int64 { return &a.LineItem }),
		number("creative", func(a *adlog.Ad) *int64 { return &a.Creative }),
		number("seller", func(a *adlog.Ad) *int64 { return &a.Seller }),
		number("price_model", func(a *adlog.Ad) *ad.PriceModel { return &a.Model }),
		number("price", func(a *adlog.Ad) *ad.Micros { return &a.Price }),
		number("owner_share", func(a *adlog.Ad) *ad.Share { return &a.OwnerShare }),
		number("distributor_share", func(a *adlog.Ad) *ad.Share { return &a.DistributorShare }),
	}
)

// A batch is one Arrow row: its ids end to end, and then four tables, each as its
// number of rows and a packed cell for each column.
var shuffleSchema = arrow.NewSchema(slices.Concat(
	[]arrow.Field{{Name: "transaction_ids", Type: arrow.BinaryTypes.Binary}},
	rowColumns.fields("entries"), requestColumns.fields("contexts"), settingColumns.fields("settings"), adColumns.fields("ads")), nil)

// batch is entries on their way to or from a stream.
type batch struct {
	ids      []byte
	rows     []row
	requests []request
	settings dictionary[setting]
	ads      dictionary[adlog.Ad]
	last     *adlog.Context // of the last row added
	codec    codec
}

// dictionary numbers values in order of first sight. A batch carries those that are new to its stream.
type dictionary[T comparable] struct {
	values  []T
	numbers map[T]uint32
	sent    int
}

func (d *dictionary[T]) number(value T) uint32 {
	n, known := d.numbers[value]
	if !known {
		n = uint32(len(d.values))
		d.numbers[value], d.values = n, append(d.values, value)
	}
	return n
}

func (d *dictionary[T]) unsent() (values []T) {
	values, d.sent = d.values[d.sent:], len(d.values)
	return values
}

func (d *dictionary[T]) reset() {
	*d = dictionary[T]{values: d.values[:0], numbers: make(map[T]uint32, len(d.numbers))}
}

// startStream forgets the dictionaries, since each stream is read alone.
func (b *batch) startStream() {
	b.settings.reset()
	b.ads.reset()
}

func (b *batch) reset() {
	b.ids, b.rows, b.requests, b.last = b.ids[:0], b.rows[:0], b.requests[:0], nil
}

func (b *batch) add(id adlog.TransactionID, e *entry) {
	c := &e.context
	r := row{idLength: uint32(len(id)), event: e.event, position: e.position, counted: e.counted, delay: e.time - c.RequestTime, ad: b.ads.number(e.ad)}
	if b.last == nil || *b.last != *c {
		shared := b.settings.number(setting{c.Site, c.Owner, c.Distributor, c.Revision})
		b.requests = append(b.requests, request{c.RequestTime, c.Video, c.Viewer, shared, c.Country, c.Slot, c.Device})
		b.last, r.newContext = c, 1
	}
	b.rows, b.ids = append(b.rows, r), append(b.ids, id...)
}

// transactions yields the ids in the batch, each with its number among them.
func (b *batch) transactions() iter.Seq2[int, adlog.TransactionID] {
	return func(yield func(int, adlog.TransactionID) bool) {
		ids, n := b.ids, 0
		for _, r := range b.rows {
			if r.idLength == 0 {
				continue
			}
			if !yield(n, ids[:r.idLength]) {
				return
			}
			ids, n = ids[r.idLength:], n+1
		}
	}
}

// entries yields each row as an entry, which is good until the next.
func (b *batch) entries() iter.Seq2[int, *entry] {
	return func(yield func(int, *entry) bool) {
		var e entry
		requests := b.requests
		for i := range b.rows {
			r := &b.rows[i]
			if r.newContext != 0 {
				q, s := &requests[0], &b.settings.values[requests[0].setting]
				e.context = adlog.Context{
					RequestTime: q.time, Site: s.site, Video: q.video, Owner: s.owner, Distributor: s.distributor,
					Viewer: q.viewer, Revision: s.revision, Country: q.country, Slot: q.slot, Device: q.device,
				}
				requests = requests[1:]
			}
			e.ad, e.time, e.event, e.position, e.counted = b.ads.values[r.ad], e.context.RequestTime+r.delay, r.event, r.position, r.counted
			if !yield(i, &e) {
				return
			}
		}
	}
}

func (b *batch) write(stream *ipc.Writer) error {
	b.codec.cells = append(b.codec.cells[:0], binaryCell(b.ids))
	rowColumns.pack(&b.codec, b.rows)
	requestColumns.pack(&b.codec, b.requests)
	settingColumns.pack(&b.codec, b.settings.unsent())
	adColumns.pack(&b.codec, b.ads.unsent())
	return stream.Write(array.NewRecordBatch(shuffleSchema, b.codec.cells, 1))
}

// read fills the batch, which is good for as long as the record is.
func (b *batch) read(record arrow.RecordBatch) error {
	b.reset()
	b.ids, b.codec.cells = record.Column(0).(*array.Binary).Value(0), record.Columns()[1:]
	return errors.Join(
		rowColumns.unpack(&b.codec, &b.rows), requestColumns.unpack(&b.codec, &b.requests),
		settingColumns.unpack(&b.codec, &b.settings.values), adColumns.unpack(&b.codec, &b.ads.values))
}
