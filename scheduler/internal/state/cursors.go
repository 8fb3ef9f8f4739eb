package state

import (
	"context"

	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler/internal/agenda"
)

// Revision returns a number that grows with every write, by any process.
func (s *State) Revision(ctx context.Context) (revision int64, _ error) {
	err := s.reads.find(ctx, `SELECT revision FROM state_writer`, nil, []any{&revision})
	return revision, err
}

// Change says that a step's result became news to its dependants.
type Change struct {
	Key
	Revision int64
}

// Changes visits the latest change of each step that had one in some revisions.
func (s *State) Changes(ctx context.Context, after, through int64, visit func(Change)) error {
	var c Change
	return sqldb.Each(ctx, s.reads, `SELECT dag, task, interval_start, interval_end, changed FROM step_results WHERE changed > ? AND changed <= ?`,
		[]any{after, through}, []any{&c.DAG, &c.Task, &c.Start, &c.End, &c.Revision}, func() error {
			visit(c)
			return nil
		})
}

// Cursors returns the cursor of every DAG that has one, by name.
func (s *State) Cursors(ctx context.Context) (map[string]agenda.Cursor, error) {
	var (
		dag string
		c   agenda.Cursor
	)
	cursors := map[string]agenda.Cursor{}
	err := sqldb.Each(ctx, s.reads, `SELECT dag, paused, seen, through, changes, longest FROM dag_cursors`, nil,
		[]any{&dag, &c.Paused, &c.Seen, &c.Through, &c.Changes, &c.Longest}, func() error {
			cursors[dag] = c
			return nil
		})
	return cursors, err
}

// EditCursor edits a DAG's cursor. A new one has heard of all changes so far.
func (tx *Tx) EditCursor(dag string, edit func(*agenda.Cursor)) {
	var (
		c      agenda.Cursor
		exists bool
	)
	if tx.err == nil {
		tx.err = tx.session.find(tx.ctx, `SELECT dag IS NOT NULL, COALESCE(paused, 0), COALESCE(seen, 0), COALESCE(through, 0),
			COALESCE(changes, revision - 1), COALESCE(longest, 0) FROM state_writer LEFT JOIN dag_cursors ON dag = ?`, []any{dag},
			[]any{&exists, &c.Paused, &c.Seen, &c.Through, &c.Changes, &c.Longest})
	}
	before := c
	if edit(&c); c != before || !exists {
		tx.exec(`REPLACE INTO dag_cursors (dag, paused, seen, through, changes, longest) VALUES (?, ?, ?, ?, ?, ?)`,
			dag, c.Paused, c.Seen, c.Through, c.Changes, c.Longest)
	}
}

// Position returns how far a source of outside data has been dealt with.
func (s *State) Position(ctx context.Context, source string) (position string, _ error) {
	err := s.reads.find(ctx, `SELECT position FROM source_positions WHERE source = ?`, []any{source}, []any{&position})
	return position, err
}

// SetPosition stores what [State.Position] returns.
func (tx *Tx) SetPosition(source, position string) {
	tx.exec(`REPLACE INTO source_positions (source, position) VALUES (?, ?)`, source, position)
}
