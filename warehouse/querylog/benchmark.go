package querylog

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// Result is what the benchmark found of one query.
type Result struct {
	// Name is that of a standard report, whose network and dates move with the data. A logged query has none.
	Name string `json:"name,omitzero"`
	Query
	At time.Time `json:"at"`
	// Runs is how many were finished, and Median and Best are of those. If none was
	// finished in the time allowed, Median is that time.
	Runs   int           `json:"runs"`
	Median time.Duration `json:"median_ns"`
	Best   time.Duration `json:"best_ns"`
	Rows   int64         `json:"rows"`
	Plan   string        `json:"plan,omitzero"`
	// Before is the median of the benchmark before, if that finished the query.
	Before time.Duration `json:"before_ns,omitzero"`
	// Problem says why no run was finished.
	Problem string `json:"problem,omitzero"`
}

// Change returns by what part the median has risen since the benchmark before, if that is known.
func (r Result) Change() (_ float64, known bool) {
	if r.Before == 0 || r.Runs == 0 {
		return 0, false
	}
	return float64(r.Median)/float64(r.Before) - 1, true
}

// Benchmark returns the results of the latest benchmark, in the order of their rank.
func (b *Book) Benchmark(ctx context.Context) ([]Result, error) {
	return documents[Result](ctx, b.db, `SELECT result FROM query_benchmark ORDER BY id`)
}

// SetBenchmark replaces the results.
func (b *Book) SetBenchmark(ctx context.Context, results []Result) error {
	return b.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM query_benchmark`); err != nil {
			return err
		}
		for rank, result := range results {
			result.Plan = withoutHashes(result.Plan) // which may quote a column's least and greatest values
			text, err := json.Marshal(result)
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `INSERT INTO query_benchmark VALUES (?, ?)`, rank+1, string(text)); err != nil {
				return err
			}
		}
		return nil
	})
}
