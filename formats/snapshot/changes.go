package snapshot

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/store"
)

// Changes says which of the catalog's rows have been written since some
// revision. It is read from the catalog apart from the snapshot that it goes
// with, so it holds even if that is bad. It lets an older snapshot obey later
// pauses and removals, and tells an intended loss of ads from a fault.
type Changes struct {
	Networks, Sites, Videos, Agreements    Edits
	Lines, Creatives, Renditions, Trackers Edits
	// Sweeping is the last revision of which some edits are left out, for
	// being too many. Those that stop something never are.
	Sweeping uint32
	Keys     token.Keys
}

// Edits holds the last edit of each row, by id.
type Edits map[int64]Edit

// Edit is what became of a row.
type Edit struct {
	Revision uint32 `json:"revision"`
	// Stopped says that it is removed or paused.
	Stopped bool `json:"stopped,omitzero"`
	// End is the last day of a line item or an agreement.
	End daypart.Day `json:"end,omitzero"`
}

// Since reports whether a row has been written after a revision.
func (e Edits) Since(revision uint32, id int64) bool { return e[id].Revision > revision }

// PlaceSince reports whether a request's site, video or owner may have been written after a revision.
func (c *Changes) PlaceSince(revision uint32, place *adlog.Context) bool {
	return c.Sweeping > revision || c.Sites.Since(revision, place.Site) || c.Videos.Since(revision, place.Video) || c.Networks.Since(revision, place.Owner)
}

// AdSince reports whether an ad's line item, creative or seller has been written after a revision.
func (c *Changes) AdSince(revision uint32, a adlog.Ad) bool {
	return c.Lines.Since(revision, a.LineItem) || c.Creatives.Since(revision, a.Creative) || c.Networks.Since(revision, a.Seller)
}

// RenditionSince is [Changes.AdSince] for a creative's renditions.
func (c *Changes) RenditionSince(revision uint32, creative Creative) bool {
	for rendition := range creative.Renditions() {
		if c.Renditions.Since(revision, rendition.ID) {
			return true
		}
	}
	return false
}

// stopped adds the ids of the stopped rows to a set.
func (e Edits) stopped(set idSet) idSet {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(e)), func(id int64) bool { return !e[id].Stopped })
	ids = append(ids, set...)
	slices.Sort(ids)
	return ids
}

// Store puts the changes since a position in the store, where no release names them yet.
func (c *Changes) Store(ctx context.Context, files store.Store, since Position) (Part, error) {
	text, err := json.Marshal(c)
	if err != nil {
		return Part{}, err
	}
	key := fmt.Sprintf("%s/%010d-%s.json", filesFolder, since.Revision, rand.Text()[:8])
	return Part{Position: since, Key: key, Size: int64(len(text)), Sum: xxh3.Hash(text)}, store.Put(ctx, files, key, text)
}

// ReadChanges returns a release's changes, or nil if it has none.
func (r Release) ReadChanges(ctx context.Context, files store.Store) (changes *Changes, err error) {
	if r.Changes == (Part{}) {
		return nil, nil
	}
	var text bytes.Buffer
	if err = r.Changes.copyTo(ctx, &text, files); err == nil {
		err = r.Changes.checkSum(xxh3.Hash(text.Bytes()))
	}
	if err == nil {
		err = json.Unmarshal(text.Bytes(), &changes)
	}
	return changes, err
}

// obey takes out of a layer all that later changes have stopped. It only ever
// narrows, so the index still hides no line that suits.
func (l *layer) obey(c *Changes) {
	l.hidden = &replaced{
		sites: c.Sites.stopped(l.hidden.sites), videos: c.Videos.stopped(l.hidden.videos),
		agreements: c.Agreements.stopped(l.hidden.agreements), lines: l.hidden.lines,
	}
	agreements, lines, creatives := narrow(&l.agreements), narrow(&l.lines), narrow(&l.creatives)
	renditions, trackers := narrow(&l.renditions), narrow(&l.trackers)
	for i, row := range l.agreements {
		if edit, edited := c.Agreements[row.ID]; edited {
			row.Dates.Last = min(row.Dates.Last, edit.End)
			agreements.set(i, row)
		}
	}
	for i, row := range l.creatives {
		row.renditions = renditions.drop(row.renditions, func(r renditionRow) bool { return c.Renditions[r.id].Stopped })
		row.trackers = trackers.drop(row.trackers, func(t trackerRow) bool { return c.Trackers[t.id].Stopped })
		creatives.set(i, row)
	}
	for i, line := range l.lines {
		if edit, edited := c.Lines[line.ID]; edited {
			line.Paused, line.Flight.Last = line.Paused || edit.Stopped, min(line.Flight.Last, edit.End)
		}
		line.creatives = creatives.drop(line.creatives, func(row creativeRow) bool {
			return c.Creatives[row.id].Stopped || row.unplayable()
		})
		lines.set(i, line)
	}
}

// narrowing edits a column. Rows lie in a read-only mapping, so the first real
// change copies the column to the heap, and a column without one costs nothing.
type narrowing[Row comparable] struct {
	column *[]Row
	copied bool
}

func narrow[Row comparable](column *[]Row) narrowing[Row] { return narrowing[Row]{column: column} }

func (n *narrowing[Row]) writable() []Row {
	if !n.copied {
		*n.column, n.copied = slices.Clone(*n.column), true
	}
	return *n.column
}

func (n *narrowing[Row]) set(i int, row Row) {
	if (*n.column)[i] != row {
		n.writable()[i] = row
	}
}

// drop takes some rows out of a span, and returns what is left of it.
func (n *narrowing[Row]) drop(s span, unwanted func(Row) bool) span {
	if !slices.ContainsFunc(within(*n.column, s), unwanted) {
		return s
	}
	return span{s.start, s.start + uint32(len(slices.DeleteFunc(within(n.writable(), s), unwanted)))}
}
