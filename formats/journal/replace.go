package journal

import (
	"context"
	"errors"
	"io"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
)

// Move says where a segment lies from now on. An entry's moves are all of one hour.
type Move struct {
	Arrival int64      `json:"arrival"`
	Key     string     `json:"key"`
	Hour    adlog.Hour `json:"hour"`
	To      Place      `json:"to"`
}

// Edit returns the bytes that a segment is to have in its new place. They must hold as many records.
type Edit func(segment Segment, content []byte) ([]byte, error)

// Replace moves segments of one hour to new files, one for each group, and
// through edit if that is not nil. The caller has them from the journal as it was up
// to an entry. If a later one has moved or expired any of the hour's, nothing
// changes and the error is [ErrOvertaken]. The old files stay, for readers that know no better.
func Replace(ctx context.Context, files store.Store, groups [][]Segment, seen int64, edit Edit) error {
	entry, hour := newEntry(Source{Kind: Replacement}), groups[0][0].Hour
	p := pending{Version: version, ID: entry.ID, After: seen, Hours: []adlog.Hour{hour}}
	if err := p.write(ctx, files); err != nil {
		return err
	}
	for i, group := range groups {
		place := Place{File: fileKey(hour, string(Replacement), entry.ID, i)}
		err := store.Write(ctx, files, place.File, func(w io.Writer) error {
			return eachContent(ctx, files, group, func(s Segment, content []byte) (err error) {
				if edit != nil {
					if content, err = edit(s, content); err != nil {
						return err
					}
				}
				place.Offset, place.Length = place.Offset+place.Length, int64(len(content))
				entry.Moves = append(entry.Moves, Move{Arrival: s.Arrival, Key: s.Key, Hour: hour, To: place})
				_, err = w.Write(content)
				return err
			})
		})
		if err != nil {
			return errors.Join(err, p.discard(context.WithoutCancel(ctx), files))
		}
	}
	return p.record(ctx, files, &entry)
}
