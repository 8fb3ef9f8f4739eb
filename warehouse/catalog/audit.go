package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"example.com/sprocket/internal/sqldb"
)

// An entry is written in the transaction of its change, and only ever shown to
// the network that it names. Times are Unix seconds, and changes a JSON list.
const auditMigration = `
CREATE TABLE IF NOT EXISTS catalog_audit (
	id {id}, revision BIGINT NOT NULL, time BIGINT NOT NULL, actor {text} NOT NULL, network_id BIGINT NOT NULL,
	action {key} NOT NULL, table_name {key} NOT NULL, row_id BIGINT NOT NULL, name {text} NOT NULL,
	unlisted BIGINT NOT NULL, changes {text} NOT NULL,
	UNIQUE (network_id, id), UNIQUE (row_id, id)) {table};
`

// maxListedAdditions is how many of the rows that one write adds to a table get
// entries of their own. The rest are counted, which loses nothing: their values
// stand in the catalog until a change, whose entry has them.
const maxListedAdditions = 1000

// Action is what a write did to a row.
type Action string

// The actions. A row that changes hands is given away by one network and added to another.
const (
	Added     Action = "added"
	Changed   Action = "changed"
	Archived  Action = "archived"
	Restored  Action = "restored"
	GivenAway Action = "given_away"
)

// Entry is a line of the audit trail.
type Entry struct {
	ID       int64     `json:"id"`
	Revision uint32    `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Network  int64     `json:"network_id"`
	Action   Action    `json:"action"`
	Table    Table     `json:"table"`
	Row      int64     `json:"row_id,omitzero"`
	Name     string    `json:"name,omitzero"`
	// Unlisted counts the added rows that it stands for, in place of one Row.
	Unlisted int64        `json:"unlisted,omitzero"`
	Changes  []CellChange `json:"changes,omitzero"`
}

// CellChange is a column's value before and after, as a file has it.
type CellChange struct {
	Column string `json:"column"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// auditor is what a write remembers for the audit trail.
type auditor struct {
	listed   map[Table]int
	unlisted map[Table]map[int64]int64 // by network
}

// audit records changes to one table's rows.
func (w *writer) audit(ctx context.Context, t *table, changes []change) error {
	rows := make([]*row, 0, len(changes))
	for _, c := range changes {
		if c.to == nil {
			return nil // it has a problem, so the write will be undone
		}
		if rows = append(rows, c.to); c.from != nil {
			rows = append(rows, c.from)
		}
	}
	ownerOf, err := owners(ctx, w, t, rows)
	if err != nil {
		return err
	}
	var entries []Entry
	note := func(action Action, r *row, cells []CellChange) {
		entries = append(entries, Entry{Network: ownerOf(r), Action: action, Table: t.name, Row: r.id(), Name: r.name(), Changes: cells})
	}
	for _, c := range changes {
		switch {
		case c.to.archived:
			note(Archived, c.to, nil)
		case c.from == nil && w.listed[t.name] == maxListedAdditions:
			if w.unlisted[t.name] == nil {
				w.unlisted[t.name] = map[int64]int64{}
			}
			w.unlisted[t.name][ownerOf(c.to)]++
		case c.from == nil:
			w.listed[t.name]++
			note(Added, c.to, nil)
		case ownerOf(c.from) != ownerOf(c.to):
			note(GivenAway, c.from, nil)
			note(Added, c.to, nil)
		case c.from.archived:
			note(Restored, c.to, c.cells())
		default:
			note(Changed, c.to, c.cells())
		}
	}
	return w.record(ctx, entries)
}

func (c change) cells() (cells []CellChange) {
	for i, column := range c.to.table.columns {
		if from, to := c.from.values[i], c.to.values[i]; from != to {
			cells = append(cells, CellChange{column.name, column.cell(from), column.cell(to)})
		}
	}
	return cells
}

// auditArchived records the rows of a table that this write has archived.
func (w *writer) auditArchived(ctx context.Context, t *table) error {
	var changes []change
	err := t.eachStored(ctx, w, "revision = ? AND archived = revision ORDER BY id", []any{w.revision}, func(r *row) error {
		changes = append(changes, change{to: r})
		return nil
	})
	for some := range slices.Chunk(changes, batchRows) {
		if err == nil {
			err = w.audit(ctx, t, some)
		}
	}
	return err
}

func (w *writer) auditUnlisted(ctx context.Context) error {
	var entries []Entry
	for _, t := range tables {
		for _, network := range slices.Sorted(maps.Keys(w.unlisted[t.name])) {
			entries = append(entries, Entry{Network: network, Action: Added, Table: t.name, Unlisted: w.unlisted[t.name][network]})
		}
	}
	return w.record(ctx, entries)
}

func (w *writer) record(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var id int64
	if err := w.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM catalog_audit`).Scan(&id); err != nil {
		return err
	}
	const columns = 11
	var args []any
	size := 0
	for i, e := range entries {
		changes, err := json.Marshal(e.Changes)
		if err != nil {
			return err
		}
		id, size = id+1, size+len(changes)+len(e.Name)
		args = append(args, id, w.revision, w.began.Unix(), w.actor.Name, e.Network, string(e.Action), string(e.Table), e.Row, e.Name, e.Unlisted, string(changes))
		if rows := len(args) / columns; rows == batchRows || size > batchBytes || i == len(entries)-1 {
			if err := w.execBatch(ctx, "INSERT INTO catalog_audit VALUES "+repeated("("+repeated("?", columns)+")", rows), rows, args); err != nil {
				return err
			}
			args, size = args[:0], 0
		}
	}
	return nil
}

// Trail says which entries are wanted. Zero values ask for all.
type Trail struct {
	Table  Table // with Row
	Row    int64
	Before int64 // an entry's id
	Limit  int   // required
}

// Audit returns the entries that the actor may see, newest first.
func (c *Catalog) Audit(ctx context.Context, trail Trail) (entries []Entry, _ error) {
	where, args := "id < ?", []any{cmp.Or(trail.Before, math.MaxInt64)}
	network := "network_id"
	if trail.Row != 0 {
		where, args = where+" AND row_id = ? AND table_name = ?", append(args, trail.Row, string(trail.Table))
		network += " + 0" // so that the index of rows is chosen
	}
	if c.actor.Network != 0 {
		where += fmt.Sprintf(" AND %s = %d", network, c.actor.Network)
	}
	var (
		e       Entry
		seconds int64
		changes []byte
	)
	query := fmt.Sprintf(`SELECT id, revision, time, actor, network_id, action, table_name, row_id, name, unlisted, changes
		FROM catalog_audit WHERE %s ORDER BY id DESC LIMIT %d`, where, trail.Limit)
	dest := []any{&e.ID, &e.Revision, &seconds, &e.Actor, &e.Network, &e.Action, &e.Table, &e.Row, &e.Name, &e.Unlisted, &changes}
	err := sqldb.Each(ctx, c.db, query, args, dest, func() error {
		e.Time, e.Changes = time.Unix(seconds, 0).UTC(), nil
		err := json.Unmarshal(changes, &e.Changes)
		entries = append(entries, e)
		return err
	})
	return entries, err
}
