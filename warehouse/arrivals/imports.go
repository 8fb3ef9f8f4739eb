package arrivals

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/sqldb"
)

// Import is an import and what has become of it.
type Import struct {
	Number      int64
	Time        time.Time
	Name        string
	Records     int64
	First, Last adlog.Hour
	// SetAside counts those of its records that came for frozen hours, unless it is withdrawn.
	SetAside int64
	// Withdrawn is when it was taken back, if it was.
	Withdrawn time.Time
	Reason    string
}

// Imports returns all imports, oldest first.
func (x *Index) Imports(ctx context.Context) ([]Import, error) {
	return sqldb.All(ctx, x.db, func(i *Import) []any {
		return []any{&i.Number, millis{&i.Time}, &i.Name, &i.Records, &i.First, &i.Last, millis{&i.Withdrawn}, &i.Reason, &i.SetAside}
	}, `SELECT arrival, imported_at, name, records, first_hour, last_hour, withdrawn_at, reason, coalesce(late, 0) FROM log_imports
		LEFT JOIN (SELECT arrival, sum(records) AS late FROM log_segments
			WHERE request_hour < (SELECT frozen FROM log_cursor) AND standing = ? GROUP BY arrival) aside USING (arrival) ORDER BY arrival`, setAside)
}

// Withdraw is [journal.Withdraw], which then need not read the entries since the imports.
func (x *Index) Withdraw(ctx context.Context, numbers []int64, reason string) (journal.Arrival, error) {
	if err := x.Sync(ctx); err != nil {
		return journal.Arrival{}, err
	}
	seen, err := x.Position(ctx)
	if err != nil {
		return journal.Arrival{}, err
	}
	doubtful, err := sqldb.Column[int64](ctx, x.db, `SELECT arrival FROM log_imports WHERE withdrawn_at > 0 OR first_hour < (SELECT frozen FROM log_cursor)`)
	if err != nil {
		return journal.Arrival{}, err
	}
	if slices.ContainsFunc(numbers, func(number int64) bool { return slices.Contains(doubtful, number) }) {
		seen = 0 // the journal says why not
	}
	return journal.Withdraw(ctx, x.files, numbers, reason, seen)
}

// WithdrawnHour is what is stored of a withdrawn import in one hour.
type WithdrawnHour struct {
	Arrival int64
	Since   time.Time
	Size
}

// Withdrawn returns those that have yet to be discarded, by arrival and hour.
func (x *Index) Withdrawn(ctx context.Context) ([]WithdrawnHour, error) {
	return sqldb.All(ctx, x.db, func(w *WithdrawnHour) []any { return []any{&w.Arrival, &w.Hour, millis{&w.Since}, &w.Bytes} },
		`SELECT s.arrival, s.request_hour, max(i.withdrawn_at), sum(s.size) FROM log_imports i CROSS JOIN log_segments s
		WHERE i.withdrawn_at > 0 AND s.request_hour BETWEEN i.first_hour AND i.last_hour AND s.arrival = i.arrival
		GROUP BY 1, 2 ORDER BY 1, 2`)
}

// DiscardWithdrawn retires the files of the imports that were withdrawn before a time.
func (x *Index) DiscardWithdrawn(ctx context.Context, before time.Time) error {
	parts, err := x.Withdrawn(ctx)
	parts = slices.DeleteFunc(parts, func(p WithdrawnHour) bool { return !p.Since.Before(before) })
	if err != nil {
		return err
	}
	hours := map[int64][]adlog.Hour{}
	for _, p := range parts {
		if err := x.separate(ctx, p.Hour, p.Arrival); errors.Is(err, journal.ErrOvertaken) {
			continue // until the next time
		} else if err != nil {
			return err
		}
		hours[p.Arrival] = append(hours[p.Arrival], p.Hour)
	}
	if len(hours) == 0 {
		return nil
	}
	var imports []journal.Withdrawn
	for _, number := range slices.Sorted(maps.Keys(hours)) {
		imports = append(imports, journal.Withdrawn{Number: number, Hours: hours[number]})
	}
	if err := journal.Discard(ctx, x.files, imports); err != nil {
		return err
	}
	return x.Sync(ctx)
}

// separate moves other segments out of the files that an arrival shares with them in an hour.
func (x *Index) separate(ctx context.Context, hour adlog.Hour, arrival int64) error {
	seen, err := x.Position(ctx)
	if err != nil {
		return err
	}
	kept, err := x.Kept(ctx, hour)
	if err != nil {
		return err
	}
	others := map[string][]journal.Segment{}
	for _, segment := range kept {
		if file := segment.Place().File; segment.Arrival != arrival {
			others[file] = append(others[file], segment)
		}
	}
	var groups [][]journal.Segment
	for _, segment := range kept {
		if file := segment.Place().File; segment.Arrival == arrival && others[file] != nil {
			groups, others[file] = append(groups, others[file]), nil
		}
	}
	if len(groups) == 0 {
		return nil
	}
	if err := journal.Replace(ctx, x.files, groups, seen, nil); err != nil {
		return err
	}
	return x.Sync(ctx)
}

// millis scans a time from milliseconds since 1970, where 0 is none.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	var n sql.NullInt64
	err := n.Scan(value)
	if n.Int64 != 0 {
		*m.into = adlog.Millis(n.Int64).Time()
	}
	return err
}
