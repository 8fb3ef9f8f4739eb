package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"
)

// Series is a folder of JSON files numbered from 1, of which the last counts
// and the others may be collected. To replace the last, create the next.
type Series string

func (s Series) format() string { return string(s) + "/%010d.json" }

// Key returns the key of the file with a number.
func (s Series) Key(number int64) string { return fmt.Sprintf(s.format(), number) }

// List returns when each file was written, by its number.
func (s Series) List(ctx context.Context, files Store) (map[int64]time.Time, error) {
	listed := map[int64]time.Time{}
	for info, err := range files.List(ctx, string(s)) {
		if err != nil {
			return nil, err
		}
		var number int64
		if _, err := fmt.Sscanf(info.Key, s.format(), &number); err == nil && info.Key == s.Key(number) {
			listed[number] = info.Written
		}
	}
	return listed, nil
}

// Last returns the last file and its number, which is 0 if there is none.
func (s Series) Last(ctx context.Context, files Store) (number int64, text []byte, err error) {
	for {
		listed, err := s.List(ctx, files)
		if err != nil || len(listed) == 0 {
			return 0, nil, err
		}
		number = slices.Max(slices.Collect(maps.Keys(listed)))
		text, err = Get(ctx, files, s.Key(number))
		if !errors.Is(err, fs.ErrNotExist) { // else superseded and collected since the listing
			return number, text, err
		}
	}
}
