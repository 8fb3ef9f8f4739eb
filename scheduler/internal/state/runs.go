package state

import (
	"context"
	"math"
	"slices"

	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler/internal/agenda"
)

const (
	runColumns = `dag, interval_start, interval_end, asked, due, asks, failures, deadline, late, holder, status, note, reason, started_ms, ended_ms`
	selectRuns = `SELECT ` + runColumns + ` FROM dag_runs`
)

func runFields(r *agenda.Run) []any {
	return []any{
		&r.DAG, &r.Start, &r.End, &r.Asked, &r.Due, &r.Asks, &r.Failures, &r.Deadline, &r.Late, &r.Holder,
		&r.Status, &r.Note, &r.Reason, &r.Started, &r.Ended,
	}
}

// Tx is a transaction on runs and cursors. It keeps its first error, after which
// it does nothing.
type Tx struct {
	// Holder is the name of this process.
	Holder string

	ctx     context.Context
	session *session
	err     error
}

// Update makes some changes, all or none.
func (s *State) Update(ctx context.Context, change func(*Tx)) error {
	return s.update(ctx, change, beforeReturn)
}

// UpdateHastily is [State.Update] for changes that can be worked out again. It
// returns while they are still being synced to disk.
func (s *State) UpdateHastily(ctx context.Context, change func(*Tx)) error {
	return s.update(ctx, change, atOnce)
}

func (s *State) update(ctx context.Context, change func(*Tx), sync durability) error {
	holder, err := s.holder(ctx)
	if err != nil {
		return err
	}
	return s.writes.add(ctx, func(ctx context.Context, session *session) error {
		tx := &Tx{Holder: holder, ctx: ctx, session: session}
		change(tx)
		return tx.err
	}, sync)
}

func (tx *Tx) exec(query string, args ...any) {
	if tx.err == nil {
		tx.err = tx.session.exec(tx.ctx, query, args...)
	}
}

func (tx *Tx) runs(where string, args ...any) []agenda.Run {
	return tx.selected(selectRuns+where, args...)
}

func (tx *Tx) selected(query string, args ...any) (runs []agenda.Run) {
	if tx.err == nil {
		runs, tx.err = sqldb.All(tx.ctx, tx.session, runFields, query, args...)
	}
	return runs
}

// edit stores what a function makes of a run, if that differs.
func (tx *Tx) edit(run agenda.Run, edit func(*agenda.Run)) {
	before := run
	if edit(&run); tx.err == nil && run != before {
		tx.exec(`REPLACE INTO dag_runs (`+runColumns+`, queued) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			append(runFields(&run), run.Queued())...)
	}
}

// EditRun edits a run, which is blank if it is new.
func (tx *Tx) EditRun(key agenda.Key, edit func(*agenda.Run)) {
	found := tx.runs(` WHERE dag = ? AND interval_start = ? AND interval_end = ?`, key.DAG, key.Start, key.End)
	if len(found) == 0 {
		tx.EditCursor(key.DAG, func(c *agenda.Cursor) { c.Longest = max(c.Longest, key.End-key.Start) })
	}
	tx.edit(append(found, agenda.Run{Key: key})[0], edit)
}

// EditRuns edits a DAG's runs that overlap a time.
func (tx *Tx) EditRuns(key agenda.Key, edit func(*agenda.Run)) {
	where, args := whereOverlapping(key)
	for _, run := range tx.runs(where, args...) {
		tx.edit(run, edit)
	}
}

func whereOverlapping(key agenda.Key) (where string, args []any) {
	const clause = ` WHERE dag = ? AND interval_start < ? AND interval_end > ?
		AND interval_start > ? - (SELECT longest FROM dag_cursors WHERE dag = ?)`
	return clause, []any{key.DAG, key.End, key.Start, key.Start, key.DAG}
}

// Overlapping returns the keys of a DAG's runs that overlap a time.
func (s *State) Overlapping(ctx context.Context, key agenda.Key) ([]agenda.Key, error) {
	where, args := whereOverlapping(key)
	return sqldb.All(ctx, s.reads, func(k *agenda.Key) []any { return []any{&k.DAG, &k.Start, &k.End} },
		`SELECT dag, interval_start, interval_end FROM dag_runs`+where, args...)
}

// EditQueued edits every run that is queued.
func (tx *Tx) EditQueued(edit func(*agenda.Run)) {
	for _, run := range tx.runs(` WHERE queued = 1`) {
		tx.edit(run, edit)
	}
}

// EditOverdue edits a DAG's queued runs whose deadline has come.
func (tx *Tx) EditOverdue(dag string, now int64, edit func(*agenda.Run)) {
	for _, run := range tx.selected(selectRunsOf(`WHERE queued = 1 AND dag = ? AND deadline BETWEEN 1 AND ?`), dag, now) {
		tx.edit(run, edit)
	}
}

// CancelStep marks a step as [Cancelled], unless it has finished.
func (tx *Tx) CancelStep(key Key) {
	status, exists := Status(""), false
	if tx.err == nil {
		tx.err = tx.session.find(tx.ctx, `SELECT status, 1 FROM step_results`+whereKey, key.args(), []any{&status, &exists})
	}
	if !exists {
		tx.exec(`INSERT INTO step_results (dag, task, interval_start, interval_end, version, changed, status)
			VALUES (?, ?, ?, ?, 0, 0, ?)`, key.args(Cancelled)...)
	} else if !status.final() {
		tx.exec(`UPDATE step_results SET status = ?`+whereKey, append([]any{Cancelled}, key.args()...)...)
	}
}

// ReviveStep undoes [Tx.CancelStep].
func (tx *Tx) ReviveStep(key Key) {
	tx.exec(`UPDATE step_results SET status = ''`+whereKey+` AND status = ?`, key.args(Cancelled)...)
}

// Queue sums up the queued runs of a DAG.
type Queue struct {
	DAG          string
	Due, Overdue bool // some run is
}

// Queues returns a queue for each DAG that has one.
func (s *State) Queues(ctx context.Context, now int64) ([]Queue, error) {
	return sqldb.All(ctx, s.reads, func(q *Queue) []any { return []any{&q.DAG, &q.Due, &q.Overdue} },
		`SELECT dag, MAX(due <= ?), MAX(deadline BETWEEN 1 AND ?) FROM dag_runs WHERE queued = 1 GROUP BY dag`, now, now)
}

// Due returns, in order, a DAG's oldest due runs and its newest.
func (s *State) Due(ctx context.Context, dag string, now int64, oldest int) ([]agenda.Run, error) {
	runs, err := sqldb.All(ctx, s.reads, runFields, selectDue(oldestFirst), dag, now, oldest)
	if err != nil || len(runs) < oldest {
		return runs, err
	}
	newest, err := sqldb.All(ctx, s.reads, runFields, selectDue(newestFirst), dag, now, 1)
	return slices.CompactFunc(append(runs, newest...), func(a, b agenda.Run) bool { return a.Key == b.Key }), err
}

const (
	oldestFirst = ` ORDER BY interval_start, interval_end`
	newestFirst = ` ORDER BY interval_start DESC, interval_end DESC`
)

func selectDue(order string) string {
	return selectRunsOf(`WHERE queued = 1 AND dag = ? AND due <= ?`+order+` LIMIT ?`) + order
}

// selectRunsOf selects the runs whose keys an index gives. Asked for their other
// columns at once, SQLite would rather go through all of a DAG's history.
func selectRunsOf(where string) string {
	return `SELECT ` + runColumns + ` FROM (SELECT dag, interval_start, interval_end FROM dag_runs ` + where + `) found
		CROSS JOIN dag_runs USING (dag, interval_start, interval_end)`
}

var (
	lastEnded    = selectRunsOf(`WHERE status = ? AND dag = ? ORDER BY interval_start DESC LIMIT 1`)
	firstOverdue = selectRunsOf(`WHERE queued = 1 AND dag = ?`) +
		` WHERE (late OR deadline BETWEEN 1 AND ?) AND status NOT IN (?, ?) ORDER BY interval_start LIMIT 1`
)

// LastEnded returns a DAG's latest run that ended with a status, if it has one.
func (s *State) LastEnded(ctx context.Context, dag string, status agenda.Status) ([]agenda.Run, error) {
	return sqldb.All(ctx, s.reads, runFields, lastEnded, status, dag)
}

// FirstOverdue returns a DAG's oldest queued run that has missed its deadline and was never done, if it has one.
func (s *State) FirstOverdue(ctx context.Context, dag string, now int64) ([]agenda.Run, error) {
	return sqldb.All(ctx, s.reads, runFields, firstOverdue, dag, now, agenda.Success, agenda.Stale)
}

// DoneLate returns, in order, a DAG's runs that overlap a time and were done after their deadlines.
func (s *State) DoneLate(ctx context.Context, key agenda.Key) ([]agenda.Run, error) {
	where, args := whereOverlapping(key)
	return sqldb.All(ctx, s.reads, runFields, selectRuns+where+` AND late AND status IN (?, ?) ORDER BY interval_start`,
		append(args, agenda.Success, agenda.Stale)...)
}

// Cancelled returns a DAG's cancelled runs that start from first to last.
func (s *State) Cancelled(ctx context.Context, dag string, first, last int64) ([]agenda.Run, error) {
	return sqldb.All(ctx, s.reads, runFields, selectRuns+` WHERE dag = ? AND interval_start BETWEEN ? AND ? AND status = ?`,
		dag, first, last, agenda.Cancelled)
}

// Queued stands for the runs that are, whatever their last status.
const Queued = "queued"

// Runs visits a DAG's runs that start before a time, newest first, until visit
// returns false. It skips those that cannot have a status, if one is given.
// Only a living process is left as a run's Holder.
func (s *State) Runs(ctx context.Context, dag string, before int64, status agenda.Status, visit func(agenda.Run) bool) error {
	living, err := s.living(ctx, s.reads)
	if err != nil {
		return err
	}
	filter, args := `status = ?`, []any{status}
	switch status {
	case "":
		filter, args = `TRUE`, nil
	case Queued:
		filter, args = `queued = 1`, nil
	case agenda.Status(Running):
		filter, args = `holder <> ''`, nil
	}
	query := selectRunsOf(`WHERE `+filter+` AND dag = ? AND interval_start <= ? AND (interval_start < ? OR interval_end < ?)`+newestFirst+` LIMIT ?`) + newestFirst
	last := agenda.Key{Start: before, End: math.MinInt64}
	for size := 2; ; size = min(8*size, 4096) {
		runs, err := sqldb.All(ctx, s.reads, runFields, query, append(args, dag, last.Start, last.Start, last.End, size)...)
		for _, run := range runs {
			if last = run.Key; !living[run.Holder] {
				run.Holder = ""
			}
			if !visit(run) {
				return nil
			}
		}
		if err != nil || len(runs) < size {
			return err
		}
	}
}
