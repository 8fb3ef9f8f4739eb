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
// and the others may be collected, oldest first. To replace the last, add the next.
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

// LastNumber returns that of the last file without reading it, or 0 if there is none.
func (s Series) LastNumber(ctx context.Context, files Store) (last int64, _ error) {
	listed, err := s.List(ctx, files)
	for number := range listed {
		last = max(last, number)
	}
	return last, err
}

// Last returns the last file and its number, which is 0 if there is none.
func (s Series) Last(ctx context.Context, files Store) (number int64, text []byte, err error) {
	for {
		if number, err = s.LastNumber(ctx, files); number == 0 {
			return 0, nil, err
		}
		text, err = Get(ctx, files, s.Key(number))
		if !errors.Is(err, fs.ErrNotExist) { // else superseded and collected since the listing
			return number, text, err
		}
	}
}

// Add creates the file that follows the last that the caller saw. It fails with
// [fs.ErrExist] if that was no longer the last.
//
// That the number is free proves too little: it may have been taken and collected
// while the caller stood still. But files are collected oldest first, so it has not
// been if the one before is still there.
func (s Series) Add(ctx context.Context, files Store, number int64, text []byte) error {
	if err := Put(ctx, files, s.Key(number), text); err != nil {
		return err
	}
	if follows, err := Exists(ctx, files, s.Key(number-1)); err != nil || follows {
		return err
	}
	listed, err := s.List(ctx, files)
	for other := range listed {
		if other > number {
			return errors.Join(fmt.Errorf("%s has been superseded: %w", s.Key(number), fs.ErrExist), files.Delete(ctx, s.Key(number)))
		}
	}
	return err
}

// Trim deletes the files before a number, oldest first.
func (s Series) Trim(ctx context.Context, files Store, before int64) error {
	listed, err := s.List(ctx, files)
	for _, number := range slices.Sorted(maps.Keys(listed)) {
		if err == nil && number < before {
			err = files.Delete(ctx, s.Key(number))
		}
	}
	return err
}

// CopyLast gives a store another's last file in place of its own, and reports
// whether that was new. If accept is not nil, a new file is copied only once that has succeeded.
func (s Series) CopyLast(ctx context.Context, from, to Store, accept func() error) (copied bool, _ error) {
	last, err := s.LastNumber(ctx, from)
	if last == 0 {
		return false, err
	}
	had, err := s.List(ctx, to)
	if _, present := had[last]; err == nil && !present {
		err, copied = s.copyFile(ctx, last, from, to, accept), true
	}
	if err != nil {
		return false, err
	}
	for number := range had {
		if number != last {
			err = errors.Join(err, to.Delete(ctx, s.Key(number)))
		}
	}
	return copied, err
}

func (s Series) copyFile(ctx context.Context, number int64, from, to Store, accept func() error) error {
	text, err := Get(ctx, from, s.Key(number))
	if err == nil && accept != nil {
		err = accept()
	}
	if err != nil {
		return err
	}
	if err := Put(ctx, to, s.Key(number), text); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
