package arrivals

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/sqldb"
)

// serversSchema holds what ad servers' arrivals say besides their logs.
const serversSchema = `
CREATE TABLE IF NOT EXISTS log_runs (
	run        {key} NOT NULL PRIMARY KEY,
	entries    BIGINT NOT NULL,
	last_files {text} NOT NULL
) {table};
CREATE TABLE IF NOT EXISTS probe_arrivals (
	request_hour BIGINT NOT NULL,
	arrival      BIGINT NOT NULL,
	ordinal      INTEGER NOT NULL,
	segment      {text} NOT NULL,
	PRIMARY KEY (request_hour, arrival, ordinal)
) {table};
`

// probeHours is how many hours of probes are kept, up to the latest that has any.
const probeHours = 26

func insertServers(ctx context.Context, tx *sql.Tx, arrivals []journal.Arrival) error {
	if err := insertRuns(ctx, tx, arrivals); err != nil {
		return err
	}
	var latest adlog.Hour
	for _, arrival := range slices.Backward(arrivals) {
		for ordinal, segment := range arrival.Probes {
			if latest = max(latest, segment.Hour); segment.Hour <= latest-probeHours {
				continue
			}
			text, err := json.Marshal(segment)
			if err == nil {
				_, err = tx.ExecContext(ctx, `INSERT INTO probe_arrivals VALUES (?, ?, ?, ?)`, segment.Hour, arrival.Number, ordinal, string(text))
			}
			if err != nil {
				return err
			}
		}
	}
	if latest == 0 {
		return nil
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM probe_arrivals WHERE request_hour <= ?`, latest-probeHours)
	return err
}

// run sums the files of one run of a server's log.
type run struct {
	entries int64
	// last is the files of its last arrival. Only those can come again: a
	// server ships in order, and deletes what it has shipped before it goes on.
	last []string
}

func insertRuns(ctx context.Context, tx *sql.Tx, arrivals []journal.Arrival) error {
	runs := map[string]*run{}
	for _, arrival := range arrivals {
		files := map[*run][]string{}
		for _, file := range arrival.Source.Spooled {
			r := runs[file.Run]
			if r == nil {
				r = new(run)
				var last string
				err := tx.QueryRowContext(ctx, `SELECT entries, last_files FROM log_runs WHERE run = ?`, file.Run).Scan(&r.entries, &last)
				if err != nil && !errors.Is(err, sql.ErrNoRows) {
					return err
				}
				runs[file.Run], r.last = r, strings.Fields(last)
			}
			if files[r] = append(files[r], file.Name); !slices.Contains(r.last, file.Name) {
				r.entries += file.Entries
			}
		}
		for r, names := range files {
			r.last = names
		}
	}
	for name, r := range runs {
		if _, err := tx.ExecContext(ctx, `REPLACE INTO log_runs VALUES (?, ?, ?)`, name, r.entries, strings.Join(r.last, " ")); err != nil {
			return err
		}
	}
	return nil
}

// Arrived returns how many entries the journal has from a run of a server's log.
func (x *Index) Arrived(ctx context.Context, run string) (entries int64, err error) {
	err = x.db.QueryRowContext(ctx, `SELECT coalesce(max(entries), 0) FROM log_runs WHERE run = ?`, run).Scan(&entries)
	return entries, err
}

// Probes returns the segments of the latest day of probes, by hour.
func (x *Index) Probes(ctx context.Context) (map[adlog.Hour][]journal.Segment, error) {
	texts, err := sqldb.Column[[]byte](ctx, x.db, `SELECT segment FROM probe_arrivals ORDER BY request_hour, arrival, ordinal`)
	hours := map[adlog.Hour][]journal.Segment{}
	for _, text := range texts {
		var segment journal.Segment
		if err := json.Unmarshal(text, &segment); err != nil {
			return nil, err
		}
		hours[segment.Hour] = append(hours[segment.Hour], segment)
	}
	return hours, err
}
