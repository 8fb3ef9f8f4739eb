package arrivals

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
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
	return all(ctx, x, func(i *Import) []any {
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
	doubtful, err := all(ctx, x, whole[int64], `SELECT arrival FROM log_imports WHERE withdrawn_at > 0 OR first_hour < (SELECT frozen FROM log_cursor)`)
	if err != nil {
		return journal.Arrival{}, err
	}
	if slices.ContainsFunc(numbers, func(number int64) bool { return slices.Contains(doubtful, number) }) {
		seen = 0 // the journal says why not
	}
	return journal.Withdraw(ctx, x.files, numbers, reason, seen)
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
