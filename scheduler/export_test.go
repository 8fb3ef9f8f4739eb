package scheduler

import (
	"context"
	"database/sql"
	"log/slog"
	"time"

	"example.com/sprocket/internal/sqldb"
)

func (e *Engine) SetClock(now func() time.Time) { e.now = now }

// Crash cuts the engine off from the run state, with its leases still held.
func (e *Engine) Crash() { _ = e.state.Close() }

func (e *Engine) Targets(ctx context.Context, name string, intervals []Interval) ([]Step, error) {
	return e.library.Load().dags[name].targets(ctx, intervals)
}

// Contended reports whether both live work and backlog wait for a job's worker, or
// for a pool of the run state.
func (e *Engine) Contended(ctx context.Context, source sqldb.Source) bool {
	kinds := map[bool]bool{}
	e.jobWorkers.mu.Lock()
	for _, place := range e.jobWorkers.places {
		kinds[place.Backlog] = true
	}
	e.jobWorkers.mu.Unlock()

	var inPool int
	if db, err := sql.Open("sqlite", source.File); err == nil {
		defer db.Close()
		_ = db.QueryRowContext(ctx, `SELECT count(DISTINCT backlog) FROM pool_tickets WHERE NOT granted`).Scan(&inPool)
	}
	return len(kinds) == 2 || inPool == 2
}

// Leader is a scheduler that ticks when it is told to.
type Leader struct{ *leader }

func (e *Engine) Leader() Leader { return Leader{newLeader(e, slog.New(slog.DiscardHandler))} }

func (l Leader) Tick(ctx context.Context) error { return l.tick(ctx) }

// Settle ticks until nothing is under way and nothing more comes of it.
func (l Leader) Settle(ctx context.Context) error {
	for {
		err := l.tick(ctx)
		for l.busy() {
			if fault := (<-l.ended)(ctx); err == nil {
				err = fault
			}
		}
		if err != nil {
			return err
		}
		if revision, err := l.state.Revision(ctx); err != nil || revision == l.revision && l.stamp == l.library.Load().stamp {
			return err
		}
	}
}
