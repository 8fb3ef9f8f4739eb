package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// version is that of releases and their files, and of plans.
const version = 1

const headerKey = "sprocket"

// ErrRefused is the class of errors that say a release is damaged, truncated or mismatched.
var ErrRefused = errors.New("the snapshot is refused")

// file is a mapped base or overlay: an Arrow IPC file of one row, in which each
// of the [tables] is a list of fixed-size values. The [Header] is JSON in the
// schema's metadata.
type file struct {
	Header
	tables
	part    Part
	zones   map[int64]*time.Location
	mapping []byte
	holders atomic.Int64
}

func (t *tables) write(w io.Writer, header Header) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	var lists []arrow.Array
	for _, c := range t.columns() {
		data, rowType := c.get(), &arrow.FixedSizeBinaryType{ByteWidth: c.width}
		count := len(data) / c.width
		// These wrap memory that Arrow does not own, so there is nothing to release.
		rows := array.NewData(rowType, count, []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0)
		offsets := memory.NewBufferBytes(bytesOf([]int64{0, int64(count)}))
		list := array.NewData(arrow.LargeListOf(rowType), 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{rows}, 0, 0)
		lists = append(lists, array.MakeFromData(list))
	}
	metadata := arrow.MetadataFrom(map[string]string{headerKey: string(text)})
	schema := t.schema(&metadata)
	out, err := ipc.NewFileWriter(w, ipc.WithSchema(schema))
	if err != nil {
		return err
	}
	if err := out.Write(array.NewRecordBatch(schema, lists, 1)); err != nil {
		return err
	}
	return out.Close()
}

func (t *tables) schema(metadata *arrow.Metadata) *arrow.Schema {
	var fields []arrow.Field
	for _, c := range t.columns() {
		fields = append(fields, arrow.Field{Name: c.name, Type: arrow.LargeListOf(&arrow.FixedSizeBinaryType{ByteWidth: c.width})})
	}
	return arrow.NewSchema(fields, metadata)
}

// mapFile maps a local file and checks that it is the part. Its caller is its
// first holder. Nothing may write to the file afterwards.
func mapFile(local *os.File, part Part) (*file, error) {
	info, err := local.Stat()
	if err != nil {
		return nil, err
	}
	if err := part.checkSize(info.Size()); err != nil {
		return nil, err
	}
	f := &file{part: part}
	if f.mapping, err = mapped(local, part.Size); err != nil {
		return nil, err
	}
	f.holders.Store(1)
	// The sum vouches for every offset inside, and leaves no page for a request to fault in.
	if err = part.checkSum(xxh3.Hash(f.mapping)); err == nil {
		if err = f.read(); err != nil {
			err = fmt.Errorf("%w: %s: %w", ErrRefused, part.Key, err)
		}
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *file) read() error {
	in, err := ipc.NewMappedFileReader(f.mapping, ipc.WithBodySizeLimit(math.MaxInt64))
	if err != nil {
		return err
	}
	defer in.Close()
	if !in.Schema().Equal(f.schema(nil)) || in.NumRecords() != 1 {
		return errors.New("its columns are not those of this version")
	}
	text, _ := in.Schema().Metadata().GetValue(headerKey)
	if err := json.Unmarshal([]byte(text), &f.Header); err != nil {
		return err
	}
	if f.Position != f.part.Position {
		return errors.New("it is of another revision or catalog than its release says")
	}
	if f.zones, err = loadZones(f.Zones); err != nil {
		return err
	}
	record, err := in.RecordBatch(0)
	if err != nil {
		return err
	}
	for i, c := range f.columns() {
		if rows := record.Column(i).Data().Children()[0]; rows.Len() > 0 {
			c.set(rows.Buffers()[1].Bytes()[:rows.Len()*c.width])
		}
	}
	return nil
}

func (f *file) release() {
	if f.holders.Add(-1) == 0 {
		unmap(f.mapping)
	}
}

// mapped maps a file for reading. The mapping outlives the file's handle and name.
func mapped(local *os.File, size int64) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	data, err := unix.Mmap(int(local.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	return data, os.NewSyscallError("mmap", err)
}

func unmap(data []byte) {
	_ = unix.Munmap(data) // fails only for what was never mapped
}
