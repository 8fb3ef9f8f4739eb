package mapreduce

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"example.com/sprocket/formats/adlog"
)

// shuffleColumns is every field of an entry. The id comes before them, and is
// empty on a row of the same transaction as the row above.
var shuffleColumns = []column{
	number("position", func(e *entry) *uint16 { return &e.position }),
	number("counted", func(e *entry) *uint16 { return (*uint16)(&e.counted) }),
	number("time", func(e *entry) *int64 { return (*int64)(&e.time) }),
	number("event", func(e *entry) *uint8 { return (*uint8)(&e.event) }),
	number("request_time", func(e *entry) *int64 { return (*int64)(&e.context.RequestTime) }),
	number("site", func(e *entry) *int64 { return &e.context.Site }),
	number("video", func(e *entry) *int64 { return &e.context.Video }),
	number("owner", func(e *entry) *int64 { return &e.context.Owner }),
	number("distributor", func(e *entry) *int64 { return &e.context.Distributor }),
	number("viewer", func(e *entry) *uint64 { return &e.context.Viewer }),
	number("revision", func(e *entry) *uint32 { return &e.context.Revision }),
	number("country", func(e *entry) *uint16 { return (*uint16)(&e.context.Country) }),
	number("slot", func(e *entry) *uint8 { return (*uint8)(&e.context.Slot) }),
	number("device", func(e *entry) *uint8 { return (*uint8)(&e.context.Device) }),
	number("line_item", func(e *entry) *int64 { return &e.ad.LineItem }),
	number("creative", func(e *entry) *int64 { return &e.ad.Creative }),
	number("seller", func(e *entry) *int64 { return &e.ad.Seller }),
	number("price_model", func(e *entry) *uint8 { return (*uint8)(&e.ad.Model) }),
	number("price", func(e *entry) *int64 { return (*int64)(&e.ad.Price) }),
	number("owner_share", func(e *entry) *uint32 { return (*uint32)(&e.ad.OwnerShare) }),
	number("distributor_share", func(e *entry) *uint32 { return (*uint32)(&e.ad.DistributorShare) }),
}

var shuffleSchema = func() *arrow.Schema {
	fields := []arrow.Field{{Name: "transaction_id", Type: arrow.BinaryTypes.Binary}}
	for _, c := range shuffleColumns {
		fields = append(fields, c.field)
	}
	return arrow.NewSchema(fields, nil)
}()

// column moves one field between entries and the values of an Arrow array.
type column struct {
	field   arrow.Field
	gather  func(entries []entry, buffer []byte) []byte
	scatter func(values arrow.ArrayData, entries []entry)
}

func number[T uint8 | uint16 | uint32 | uint64 | int64](name string, of func(*entry) *T) column {
	dataType := arrow.GetDataType[T]()
	return column{
		field: arrow.Field{Name: name, Type: dataType},
		gather: func(entries []entry, buffer []byte) []byte {
			values := slices.Grow(arrow.GetData[T](buffer)[:0], len(entries))[:len(entries)]
			for i := range values {
				values[i] = *of(&entries[i])
			}
			return arrow.GetBytes(values)
		},
		scatter: func(values arrow.ArrayData, entries []entry) {
			for i, value := range arrow.GetValues[T](values, 1) {
				*of(&entries[i]) = value
			}
		},
	}
}

// batch is entries on their way to or from an Arrow record batch.
type batch struct {
	entries   []entry
	ids       []byte
	idOffsets []int32
	buffers   [][]byte // by column
}

func (b *batch) reset() {
	b.entries, b.ids, b.idOffsets = b.entries[:0], b.ids[:0], append(b.idOffsets[:0], 0)
}

func (b *batch) add(id adlog.TransactionID, e *entry) {
	b.entries, b.ids = append(b.entries, *e), append(b.ids, id...)
	b.idOffsets = append(b.idOffsets, int32(len(b.ids)))
}

// transactions yields each row's id.
func (b *batch) transactions() iter.Seq2[int, adlog.TransactionID] {
	return func(yield func(int, adlog.TransactionID) bool) {
		for i := 0; i < len(b.entries) && yield(i, b.ids[b.idOffsets[i]:b.idOffsets[i+1]]); {
			i++
		}
	}
}

func (b *batch) write(stream *ipc.Writer) error {
	if b.buffers == nil {
		b.buffers = make([][]byte, len(shuffleColumns))
	}
	arrays := []arrow.Array{b.array(arrow.BinaryTypes.Binary, arrow.GetBytes(b.idOffsets), b.ids)}
	for i, c := range shuffleColumns {
		b.buffers[i] = c.gather(b.entries, b.buffers[i])
		arrays = append(arrays, b.array(c.field.Type, b.buffers[i]))
	}
	return stream.Write(array.NewRecordBatch(shuffleSchema, arrays, int64(len(b.entries))))
}

// array wraps the batch's own memory, so there is nothing to release.
func (b *batch) array(dataType arrow.DataType, contents ...[]byte) arrow.Array {
	buffers := []*memory.Buffer{nil} // no nulls
	for _, content := range contents {
		buffers = append(buffers, memory.NewBufferBytes(content))
	}
	return array.MakeFromData(array.NewData(dataType, len(b.entries), buffers, nil, 0, 0))
}

// read fills the batch, which is good for as long as the record is.
func (b *batch) read(record arrow.RecordBatch) {
	b.entries = slices.Grow(b.entries[:0], int(record.NumRows()))[:record.NumRows()]
	ids := record.Column(0).Data()
	b.idOffsets, b.ids = arrow.GetOffsets[int32](ids, 1), ids.Buffers()[2].Bytes()
	for i, c := range shuffleColumns {
		c.scatter(record.Column(1+i).Data(), b.entries)
	}
}
