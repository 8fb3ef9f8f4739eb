package arrivals

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
)

// standing is what has become of a segment whose file is kept.
type standing int

const (
	counting standing = iota
	withdrawn
	setAside // it came after its hour was frozen
)

// applier takes entries into the tables, in one transaction. After an error it does nothing.
type applier struct {
	tx       *sql.Tx
	prepared map[string]*sql.Stmt // which end with the transaction
	err      error

	frozen adlog.Hour // the first that is not
	// touched has the hours to be summed anew, each with the last entry that changed what it counts, if any did.
	touched map[adlog.Hour]int64
}

func apply(ctx context.Context, tx *sql.Tx, entries []journal.Arrival) error {
	a := &applier{tx: tx, prepared: map[string]*sql.Stmt{}, touched: map[adlog.Hour]int64{}}
	a.scan(ctx, &a.frozen, `SELECT frozen FROM log_cursor`)
	for _, entry := range entries {
		a.arrive(ctx, entry)
		for _, taken := range entry.Withdraws {
			a.withdraw(ctx, entry, taken)
		}
		for _, gone := range entry.Discards {
			a.discard(ctx, entry, gone)
		}
		a.move(ctx, entry)
		if entry.Expires.Before > a.frozen {
			a.expire(ctx, entry)
		}
	}
	a.sumTouched(ctx)
	return a.err
}

func (a *applier) statement(ctx context.Context, query string) *sql.Stmt {
	if a.err == nil && a.prepared[query] == nil {
		a.prepared[query], a.err = a.tx.PrepareContext(ctx, query) //nolint:sqlclosecheck // the transaction closes it
	}
	return a.prepared[query]
}

func (a *applier) exec(ctx context.Context, query string, args ...any) {
	if statement := a.statement(ctx, query); a.err == nil { //nolint:sqlclosecheck // the transaction closes it
		_, a.err = statement.ExecContext(ctx, args...)
	}
}

// scan leaves a value as it is if there is no row.
func (a *applier) scan(ctx context.Context, value any, query string, args ...any) {
	if statement := a.statement(ctx, query); a.err == nil { //nolint:sqlclosecheck // the transaction closes it
		if err := statement.QueryRowContext(ctx, args...).Scan(value); !errors.Is(err, sql.ErrNoRows) {
			a.err = err
		}
	}
}

func (a *applier) arrive(ctx context.Context, entry journal.Arrival) {
	var records int64
	for ordinal, s := range entry.Segments {
		standing := setAside
		if s.Hour >= a.frozen {
			standing, a.touched[s.Hour] = counting, entry.Number
		}
		a.exec(ctx, `INSERT INTO log_segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '', 0, 0)`,
			s.Hour, entry.Number, ordinal, standing, s.Key, s.Size, s.Records, s.Placements, s.IDBytes)
		records += s.Records
	}
	if hours := entry.Hours(); entry.Source.Kind == journal.Import {
		a.exec(ctx, `INSERT INTO log_imports VALUES (?, ?, ?, ?, ?, ?, 0, '')`,
			entry.Number, entry.Time.UnixMilli(), entry.Source.Name, records, hours[0], hours[len(hours)-1])
	}
}

func (a *applier) withdraw(ctx context.Context, entry journal.Arrival, taken journal.Withdrawn) {
	a.exec(ctx, `UPDATE log_imports SET withdrawn_at = ?, reason = ? WHERE arrival = ?`, entry.Time.UnixMilli(), entry.Reason, taken.Number)
	for _, hour := range taken.Hours {
		a.exec(ctx, `UPDATE log_segments SET standing = ? WHERE request_hour = ? AND arrival = ?`, withdrawn, hour, taken.Number)
		if hour >= a.frozen {
			a.touched[hour] = entry.Number
		}
	}
}

// fileOfRow is the file in which a row's segment lies.
const fileOfRow = `CASE WHEN moved_file = '' THEN store_key ELSE moved_file END`

// move retires the files that the hour's segments lay in and lie in no more.
func (a *applier) move(ctx context.Context, entry journal.Arrival) {
	if len(entry.Moves) == 0 {
		return
	}
	hour := entry.Moves[0].Hour
	a.retire(ctx, journal.Hours{From: hour, Before: hour + 1}, entry.Time)
	for _, m := range entry.Moves {
		a.exec(ctx, `UPDATE log_segments SET moved_file = ?, moved_offset = ?, moved_length = ?
			WHERE request_hour = ? AND arrival = ? AND store_key = ?`, m.To.File, m.To.Offset, m.To.Length, hour, m.Arrival, m.Key)
	}
	a.reprieve(ctx, hour)
	if _, touched := a.touched[hour]; !touched && hour >= a.frozen {
		a.touched[hour] = 0
	}
}

func (a *applier) discard(ctx context.Context, entry journal.Arrival, gone journal.Withdrawn) {
	for _, hour := range gone.Hours {
		a.retire(ctx, journal.Hours{From: hour, Before: hour + 1}, entry.Time)
		a.exec(ctx, `DELETE FROM log_segments WHERE request_hour = ? AND arrival = ? AND standing = ?`, hour, gone.Number, withdrawn)
		a.reprieve(ctx, hour)
	}
}

// reprieve takes back the retirement of the files that an hour's segments still lie in.
func (a *applier) reprieve(ctx context.Context, hour adlog.Hour) {
	a.exec(ctx, `DELETE FROM log_retired WHERE store_key IN (SELECT `+fileOfRow+` FROM log_segments WHERE request_hour = ?)`, hour)
}

func (a *applier) retire(ctx context.Context, hours journal.Hours, when time.Time) {
	a.exec(ctx, `REPLACE INTO log_retired SELECT DISTINCT `+fileOfRow+`, ? FROM log_segments WHERE request_hour >= ? AND request_hour < ?`,
		when.UnixMilli(), hours.From, hours.Before)
}

// expire keeps the hours' sums, which say what the warehouse has counted.
func (a *applier) expire(ctx context.Context, entry journal.Arrival) {
	hours := journal.Hours{From: a.frozen, Before: entry.Expires.Before}
	a.sumTouched(ctx)
	a.retire(ctx, hours, entry.Time)
	a.exec(ctx, `DELETE FROM log_segments WHERE request_hour >= ? AND request_hour < ?`, hours.From, hours.Before)
	a.exec(ctx, `UPDATE log_cursor SET frozen = ?`, hours.Before)
	a.frozen = hours.Before
}

func (a *applier) sumTouched(ctx context.Context) {
	for hour, change := range a.touched {
		if change == 0 {
			a.scan(ctx, &change, `SELECT last_change FROM log_hours WHERE request_hour = ?`, hour)
		}
		a.exec(ctx, `REPLACE INTO log_hours
			SELECT ?, coalesce(sum(records), 0), coalesce(max(arrival), 0), ?, count(CASE WHEN moved_file = '' AND size < ? THEN 1 END), coalesce(sum(size), 0)
			FROM log_segments WHERE request_hour = ? AND standing = ?`, hour, change, SmallFile, hour, counting)
	}
	clear(a.touched)
}
