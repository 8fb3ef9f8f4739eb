package arrivals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/sqldb"
)

// ErrFrozen says that an hour's logs have expired, so nothing can be made from them again.
var ErrFrozen = errors.New("its logs have expired, so it is frozen")

func (x *Index) segmentsWhere(ctx context.Context, condition string, args ...any) ([]journal.Segment, error) {
	return sqldb.All(ctx, x.db, func(s *journal.Segment) []any {
		return []any{&s.Hour, &s.Arrival, &s.Key, &s.Size, &s.Records, &s.Placements, &s.IDBytes, &s.Moved.File, &s.Moved.Offset, &s.Moved.Length}
	}, `SELECT request_hour, arrival, store_key, size, records, placements, id_bytes, moved_file, moved_offset, moved_length
		FROM log_segments WHERE `+condition+` ORDER BY request_hour, arrival, ordinal`, args...)
}

// Segments returns the segments that count in an hour, in order of arrival, or [ErrFrozen].
func (x *Index) Segments(ctx context.Context, hour adlog.Hour) ([]journal.Segment, error) {
	segments, err := x.segmentsWhere(ctx, `request_hour = ? AND standing = ?`, hour, counting)
	if err != nil || len(segments) > 0 {
		return segments, err
	}
	frozen, err := x.Frozen(ctx)
	if err == nil && hour < frozen {
		err = fmt.Errorf("the hour from %s: %w", hour.Start().Time().Format(time.RFC3339), ErrFrozen)
	}
	return nil, err
}

// Kept returns all of an hour's segments whose files are kept: withdrawn and set-aside ones too.
func (x *Index) Kept(ctx context.Context, hour adlog.Hour) ([]journal.Segment, error) {
	return x.segmentsWhere(ctx, `request_hour = ?`, hour)
}

// Locate returns some segments of an hour where they lie now, which may not be where they did when a task was planned.
func (x *Index) Locate(ctx context.Context, segments []journal.Segment) ([]journal.Segment, error) {
	if len(segments) == 0 {
		return nil, nil
	}
	moved, err := x.segmentsWhere(ctx, `request_hour = ? AND moved_file <> ''`, segments[0].Hour)
	places := make(map[string]journal.Place, len(moved))
	for _, segment := range moved {
		places[segment.Key] = segment.Moved
	}
	segments = slices.Clone(segments)
	for i, segment := range segments {
		segments[i].Moved = cmp.Or(places[segment.Key], segment.Moved)
	}
	return segments, err
}

// Loose returns, in order, the hours before one that have several small files which were never moved.
func (x *Index) Loose(ctx context.Context, before adlog.Hour) ([]adlog.Hour, error) {
	return sqldb.Column[adlog.Hour](ctx, x.db, `SELECT request_hour FROM log_hours
		WHERE request_hour >= (SELECT frozen FROM log_cursor) AND request_hour < ? AND loose_files > 1 ORDER BY 1`, before)
}

// Filed returns, in order, every hour that has had a segment, whether or not that counted.
func (x *Index) Filed(ctx context.Context) ([]adlog.Hour, error) {
	return sqldb.Column[adlog.Hour](ctx, x.db, `SELECT request_hour FROM log_hours
		UNION SELECT request_hour FROM log_segments WHERE request_hour < (SELECT frozen FROM log_cursor) ORDER BY 1`)
}

// Frozen returns the first hour that is not frozen. The logs of all before it have expired.
func (x *Index) Frozen(ctx context.Context) (before adlog.Hour, _ error) {
	err := x.db.QueryRowContext(ctx, `SELECT frozen FROM log_cursor`).Scan(&before)
	return before, err
}

// SetAside returns the segments that came for frozen hours and count in nothing, by hour and arrival.
func (x *Index) SetAside(ctx context.Context) ([]journal.Segment, error) {
	return x.segmentsWhere(ctx, `request_hour < (SELECT frozen FROM log_cursor) AND standing = ?`, setAside)
}

// Logged identifies the logs of some hours. Arrivals come with ever higher
// numbers, so while Through stays logs can only go, and Records shows that.
type Logged struct {
	Records int64
	Through int64 // the last arrival that they are from
}

// Plus returns the logs of both.
func (l Logged) Plus(other Logged) Logged {
	return Logged{Records: l.Records + other.Records, Through: max(l.Through, other.Through)}
}

// Logged returns the hours from first to last that have had logs. One whose logs
// have all been withdrawn is still there, as what was made from them must go too.
// A frozen one is as it was when it froze.
func (x *Index) Logged(ctx context.Context, first, last adlog.Hour) (map[adlog.Hour]Logged, error) {
	type row struct {
		hour adlog.Hour
		Logged
	}
	rows, err := sqldb.All(ctx, x.db, func(r *row) []any { return []any{&r.hour, &r.Records, &r.Through} },
		`SELECT request_hour, records, last_arrival FROM log_hours WHERE request_hour BETWEEN ? AND ?`, first, last)
	hours := make(map[adlog.Hour]Logged, len(rows))
	for _, r := range rows {
		hours[r.hour] = r.Logged
	}
	return hours, err
}

// Hours returns, in order, the hours from first to last that have had logs.
func (x *Index) Hours(ctx context.Context, first, last adlog.Hour) ([]adlog.Hour, error) {
	hours, err := x.Logged(ctx, first, last)
	return slices.Sorted(maps.Keys(hours)), err
}

// LastBefore returns the last hour before one that has had logs, or 0.
func (x *Index) LastBefore(ctx context.Context, before adlog.Hour) (hour adlog.Hour, _ error) {
	err := x.db.QueryRowContext(ctx, `SELECT coalesce(max(request_hour), 0) FROM log_hours WHERE request_hour < ?`, before).Scan(&hour)
	return hour, err
}

// Size is the bytes of the segments that count in an hour.
type Size struct {
	Hour  adlog.Hour
	Bytes int64
}

// Sizes returns those of the hours whose logs are kept.
func (x *Index) Sizes(ctx context.Context) ([]Size, error) {
	return sqldb.All(ctx, x.db, func(s *Size) []any { return []any{&s.Hour, &s.Bytes} },
		`SELECT request_hour, bytes FROM log_hours WHERE request_hour >= (SELECT frozen FROM log_cursor) AND bytes > 0`)
}

// Since catches up, and returns the hours that have gained or lost logs that count after a
// position in the journal, and the position after those. The first position is empty.
func (x *Index) Since(ctx context.Context, position string) ([]adlog.Hour, string, error) {
	if err := x.CatchUp(ctx); err != nil {
		return nil, "", err
	}
	after, _ := strconv.ParseInt(position, 10, 64) // 0 for the first
	last, err := x.Position(ctx)
	if err != nil || last == after {
		return nil, position, err
	}
	hours, err := sqldb.Column[adlog.Hour](ctx, x.db, `SELECT request_hour FROM log_hours WHERE last_change > ? ORDER BY 1`, after)
	return hours, strconv.FormatInt(last, 10), err
}
