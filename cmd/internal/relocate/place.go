package relocate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// A place for backups holds pieces, each under the SHA-256 of its content, and a
// head for each backup. A head names the pieces of an index, and the index those of
// each file. The head is written last, and nothing is ever replaced, so a backup is
// whole or absent and cannot harm another.
const (
	backupVersion = 1

	heads        store.Series = store.Private + "/backups"
	piecesFolder              = store.Private + "/pieces"

	// Files of the store never change, so their pieces are large. With its
	// compression's overhead, one is still held in memory on its way to S3.
	largePiece = 4<<20 - 4<<10
	// Databases change page by page.
	smallPiece = 256 << 10
	// Files of the store up to this size share pieces. Each would otherwise cost a
	// sync or a request, and the journal alone has one for every server and minute.
	smallFile = 64 << 10
	// filesPerRun is how many, on average, share a piece of the index or of content.
	filesPerRun = 512
)

// Head describes a backup.
type Head struct {
	Number  int64     `json:"-"`
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Files   int64     `json:"files"`
	Bytes   int64     `json:"bytes"`
	Index   []string  `json:"index"`
	Lost    Loss      `json:"lost,omitzero"`
}

// entry is a file of a backup.
type entry struct {
	Path    string      `json:"path"` // from the home, with slashes
	Size    int64       `json:"size"`
	Written time.Time   `json:"written,omitzero"` // for a file of the store
	Mode    fs.FileMode `json:"mode,omitzero"`    // for any other
	Pieces  []string    `json:"pieces,omitempty"`
	Offset  int64       `json:"offset,omitzero"` // in a piece that it shares
}

func byPath(a, b *entry) int { return strings.Compare(a.Path, b.Path) }

// runsOf cuts files that are in order where the paths themselves say, so that
// a new file changes one run, and wherever a run would have too many bytes.
func runsOf(files []*entry, mostBytes int64) (runs [][]*entry) {
	start, bytes := 0, int64(0)
	for i, e := range files {
		if bytes += e.Size; i == len(files)-1 || xxh3.HashString(e.Path)%filesPerRun == 0 || bytes+files[i+1].Size > mostBytes {
			runs, start, bytes = append(runs, files[start:i+1]), i+1, 0
		}
	}
	return runs
}

// Backups returns the backups in a place, oldest first.
func Backups(ctx context.Context, place store.Store) (all []Head, _ error) {
	listed, err := heads.List(ctx, place)
	if err != nil {
		return nil, err
	}
	for _, number := range slices.Sorted(maps.Keys(listed)) {
		head, err := readHead(ctx, place, number)
		if err != nil {
			return nil, err
		}
		all = append(all, head)
	}
	return all, nil
}

// lastNumber is 0 for a place without backups.
func lastNumber(ctx context.Context, place store.Store) (int64, error) {
	listed, err := heads.List(ctx, place)
	return slices.Max(slices.AppendSeq([]int64{0}, maps.Keys(listed))), err
}

var errDamaged = errors.New("is damaged")

func readHead(ctx context.Context, place store.Store, number int64) (Head, error) {
	head := Head{Number: number}
	text, err := store.Get(ctx, place, heads.Key(number))
	if errors.Is(err, fs.ErrNotExist) {
		return head, fmt.Errorf("%s has no backup %d", place, number)
	} else if err != nil {
		return head, err
	}
	switch err := frame.DecodeJSON(text, backupVersion, &head); {
	case errors.Is(err, frame.ErrNewer):
		return head, fmt.Errorf("%s: %w", heads.Key(number), err)
	case err != nil || head.Files == 0:
		return head, fmt.Errorf("%s %w", heads.Key(number), errDamaged)
	}
	return head, nil
}

func readIndex(ctx context.Context, place store.Store, head Head) ([]*entry, error) {
	runs, err := mapEach(ctx, head.Index, func(ctx context.Context, sum string) (run []*entry, _ error) {
		text, err := readPiece(ctx, place, sum)
		if err != nil {
			return nil, err
		}
		var files []entry
		if err := json.Unmarshal(text, &files); err != nil {
			return nil, fmt.Errorf("%s: %w", pieceKey(sum), err)
		}
		for i := range files {
			if i > 0 && slices.Equal(files[i].Pieces, files[i-1].Pieces) {
				files[i].Pieces = files[i-1].Pieces // as there may be millions
			}
			run = append(run, &files[i])
		}
		return run, nil
	})
	if err != nil {
		return nil, err
	}
	index := slices.Concat(runs...)
	if int64(len(index)) != head.Files || sizeOf(index) != head.Bytes {
		return nil, fmt.Errorf("%s %w", heads.Key(head.Number), errDamaged)
	}
	return index, nil
}

func sizeOf(index []*entry) (bytes int64) {
	for _, e := range index {
		bytes += e.Size
	}
	return bytes
}

func sumOf(piece []byte) string { return fmt.Sprintf("%x", sha256.Sum256(piece)) }

func pieceKey(sum string) string { return fmt.Sprintf("%s/%.2s/%[2]s", piecesFolder, sum) }

func readPiece(ctx context.Context, place store.Store, sum string) ([]byte, error) {
	packed, err := store.Get(ctx, place, pieceKey(sum))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the backup %w: %s is missing", errDamaged, pieceKey(sum))
	} else if err != nil {
		return nil, err
	}
	if size, err := s2.DecodedLen(packed); err == nil && size <= frame.MaxPayload {
		if piece, err := s2.Decode(nil, packed); err == nil && sumOf(piece) == sum {
			return piece, nil
		}
	}
	return nil, fmt.Errorf("the backup %w: %s fails its checksum", errDamaged, pieceKey(sum))
}

// sender adds pieces to a place. It is safe for concurrent use.
type sender struct {
	place store.Store
	// present has a function for each piece that is there or on its way, which waits for it.
	present sync.Map
	sent    atomic.Int64
}

func newSender(ctx context.Context, place store.Store) (*sender, error) {
	s := &sender{place: place}
	for info, err := range place.List(ctx, piecesFolder) {
		if err == nil && store.IsPartial(info.Key) && time.Since(info.Written) > 24*time.Hour { // a killed backup's
			err = place.Delete(ctx, info.Key)
		}
		if err != nil {
			return nil, err
		}
		s.present.Store(path.Base(info.Key), func() error { return nil })
	}
	return s, nil
}

func (s *sender) has(sums []string) bool {
	return !slices.ContainsFunc(sums, func(sum string) bool {
		_, present := s.present.Load(sum)
		return !present
	})
}

func (s *sender) sendPiece(ctx context.Context, piece []byte) (sum string, _ error) {
	sum = sumOf(piece)
	send, _ := s.present.LoadOrStore(sum, sync.OnceValue(func() error {
		packed := s2.Encode(nil, piece)
		s.sent.Add(int64(len(packed)))
		if err := store.Put(ctx, s.place, pieceKey(sum), packed); !errors.Is(err, fs.ErrExist) { // another backup's is the same
			return err
		}
		return nil
	}))
	return sum, send.(func() error)()
}

// sendFile fills in the size and the pieces of an entry.
func (s *sender) sendFile(ctx context.Context, e *entry, content io.Reader, pieceSize int64) error {
	buffer := make([]byte, min(pieceSize, e.Size+1)) // the size is a guess for a file that can change
	for e.Size = 0; ; {
		n, err := io.ReadFull(content, buffer)
		if err := cmp.Or(ctx.Err(), err); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		sum, err := s.sendPiece(ctx, buffer[:n])
		if err != nil {
			return err
		}
		e.Size, e.Pieces = e.Size+int64(n), append(e.Pieces, sum)
	}
}

func (s *sender) sendIndex(ctx context.Context, index []*entry) (sums []string, _ error) {
	return mapEach(ctx, runsOf(index, math.MaxInt64), func(ctx context.Context, run []*entry) (string, error) {
		text, err := json.Marshal(run)
		if err != nil {
			return "", err
		}
		return s.sendPiece(ctx, text)
	})
}

// publish makes a backup exist, and gives it its number.
func (h *Head) publish(ctx context.Context, place store.Store) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	last, err := lastNumber(ctx, place)
	if err != nil {
		return err
	}
	for h.Number = last + 1; ; h.Number++ {
		if err := store.Put(ctx, place, heads.Key(h.Number), text); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
