// Package register keeps records that nothing can make again, such as
// corrections and closed statements, as numbered JSON files in the store.
//
// Numbers start at 1 and have no gaps, and nothing is replaced or collected. A
// writer takes the next number by creating its file, which only one can, so each
// record was made in full knowledge of all before it. It then leaves an empty
// receipt, without which a lost last record would pass for one never made.
package register

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const version = 1

// ErrOvertaken says that another writer has taken a record's number.
var ErrOvertaken = errors.New("another was made meanwhile: try again")

type envelope struct {
	Version  int             `json:"version"`
	Checksum uint64          `json:"xxh3,string"` // of the record's bytes
	Record   json.RawMessage `json:"record"`
}

// Register is safe for concurrent use, by several processes too.
type Register[T any] struct {
	files  store.Store
	series store.Series

	mu     sync.Mutex
	known  []T
	listed bool
}

// New returns the register in a folder of a store.
func New[T any](files store.Store, series store.Series) *Register[T] {
	return &Register[T]{files: files, series: series}
}

// Read returns every record, oldest first. They must not be changed. After the
// first call it reads only what is new.
func (r *Register[T]) Read(ctx context.Context) ([]T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, err := r.lastListed(ctx)
	if err != nil {
		return nil, err
	}
	keys := func(yield func(string) bool) {
		for number := r.next(); yield(r.series.Key(number)); {
			number++
		}
	}
	for text, err := range store.GetEach(ctx, r.files, keys) {
		if errors.Is(err, fs.ErrNotExist) && r.next() > last {
			break
		}
		var record T
		if err == nil {
			err = decode(text, &record)
		}
		if err != nil {
			return nil, Lost(r.series.Key(r.next()), err)
		}
		r.known = append(r.known, record)
	}
	r.listed = true
	return slices.Clip(r.known), nil
}

// lastListed returns the highest number of a record or a receipt, until all up to it have been read.
func (r *Register[T]) lastListed(ctx context.Context) (last int64, _ error) {
	if r.listed {
		return 0, nil
	}
	for _, series := range []store.Series{r.series, r.receipts()} {
		numbers, err := series.List(ctx, r.files)
		if err != nil {
			return 0, err
		}
		for number := range numbers {
			last = max(last, number)
		}
	}
	return last, nil
}

func (r *Register[T]) receipts() store.Series { return r.series + "-receipts" }

func (r *Register[T]) next() int64 { return int64(len(r.known)) + 1 }

// Append stores a record that follows the given number of others, or fails with [ErrOvertaken].
func (r *Register[T]) Append(ctx context.Context, after int, record T) error {
	body, err := json.Marshal(record)
	if err != nil {
		return err
	}
	text, err := json.Marshal(envelope{version, xxh3.Hash(body), body})
	if err != nil {
		return err
	}
	err = store.Put(ctx, r.files, r.series.Key(int64(after)+1), append(text, '\n'))
	if errors.Is(err, fs.ErrExist) {
		return ErrOvertaken
	} else if err != nil {
		return err
	}
	_ = store.Put(context.WithoutCancel(ctx), r.files, r.receipts().Key(int64(after)+1), nil) // the record is kept, and must not seem refused
	return nil
}

var errChanged = errors.New("the file has changed since it was written")

func decode(text []byte, record any) error {
	var e envelope
	switch err := frame.DecodeJSON(text, version, &e); {
	case errors.Is(err, frame.ErrNewer):
		return err
	case err != nil || e.Checksum != xxh3.Hash(e.Record):
		return errChanged
	}
	return json.Unmarshal(e.Record, record)
}

// Lost describes the failure to read a file that cannot be made again.
func Lost(key string, cause error) error {
	if errors.Is(cause, frame.ErrNewer) || errors.Is(cause, context.Canceled) {
		return fmt.Errorf("%s: %w", key, cause)
	}
	return fmt.Errorf("%s: %w; if it is lost or damaged, restore it from a backup", key, cause)
}
