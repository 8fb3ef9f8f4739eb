package dags_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/facts"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/mapreduce"
)

// traces decodes every file below a folder, and returns those that hold a viewer's hash in any
// spelling. It fails on a kind of file that it does not know, which may be a new place for hashes.
func (h *home) traces(folder string, hash uint64) (paths []string) {
	scramble := func(x uint64) uint64 { // as forecasts do
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		return x ^ x>>31
	}
	var spellings [][]byte
	for _, n := range []uint64{hash, scramble(hash), scramble(hash ^ scramble(h.config.Forecast.Seed))} {
		spellings = append(spellings, fmt.Append(nil, n), fmt.Append(nil, int64(n)), fmt.Appendf(nil, "%x", n), binary.AppendUvarint(nil, n),
			binary.LittleEndian.AppendUint64(nil, n), bytes.TrimLeft(binary.BigEndian.AppendUint64(nil, n), "\x00"))
	}
	require.NoError(h, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		require.NoError(h, err)
		content = append(content, h.decoded(path, content)...)
		if slices.ContainsFunc(spellings, func(spelling []byte) bool { return bytes.Contains(content, spelling) }) {
			paths = append(paths, strings.TrimPrefix(path, folder+"/"))
		}
		return nil
	}))
	return paths
}

// decoded returns what a file holds in a packed form, with numbers as their eight bytes.
func (h *home) decoded(path string, content []byte) (plain []byte) {
	add := func(n uint64) { plain = binary.LittleEndian.AppendUint64(plain, n) }
	switch kind := filepath.Ext(path); {
	case len(content) == 0, slices.Contains([]string{".json", ".db", ".db-wal", ".db-shm", ".duckdb", ".stamp"}, kind):
	case kind == ".parquet":
		rows := parquet.NewReader(bytes.NewReader(content))
		for row := make([]parquet.Row, 1); ; {
			n, err := rows.ReadRows(row)
			for i := 0; n > 0 && i < len(row[0]); i++ {
				plain = row[0][i].AppendBytes(plain)
			}
			if err != nil {
				require.ErrorIs(h, err, io.EOF)
				break
			}
		}
	case kind == ".log":
		hour, err := time.Parse("2006-01-02/15", filepath.Dir(path)[len(filepath.Dir(path))-13:])
		require.NoError(h, err)
		var r adlog.Reader
		r.Reset(bytes.NewReader(content), int64(len(content)), adlog.HourOf(hour))
		for block, err := r.Next(); !errors.Is(err, io.EOF); block, err = r.Next() {
			if err == nil {
				for record := range block.Records() {
					add(record.Context.Viewer)
				}
			}
		}
	case kind == ".facts":
		file, err := store.Folder(filepath.Dir(path)).Open(h.Context(), filepath.Base(path))
		require.NoError(h, err)
		require.NoError(h, errors.Join(facts.EachViewer(file, add), file.Close()))
	case kind == ".s2":
		require.NoError(h, mapreduce.EachShuffledViewer(bytes.NewReader(content), add))
	case slices.Contains([]string{".manifest", ".tally"}, kind) && content[0] == 0xfe:
		var r frame.Reader
		r.Reset(frame.Format{Magic: [4]byte(content), Version: 1}, bytes.NewReader(content), 0, int64(len(content)))
		for payload, err := r.Next(); !errors.Is(err, io.EOF); payload, err = r.Next() {
			require.NoError(h, err)
			plain = append(plain, payload...)
		}
	case strings.Contains(path, "/forecast"): // gob, whose numbers are big-endian
		payload, err := io.ReadAll(s2.NewReader(bytes.NewReader(content)))
		require.NoError(h, err, path)
		return payload
	default:
		h.Errorf("%s is a new kind of file: decode it here and, if it can hold a viewer's hash, have the erasure reach it", path)
	}
	return plain
}
