package catalog

import (
	"context"
	"database/sql"
	"fmt"

	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
)

// mostEdits is how many of a table's edits are listed that stop nothing.
const mostEdits = 10_000

// Changes returns what has been written since a revision.
func (c *Catalog) Changes(ctx context.Context, since uint32) (*snapshot.Changes, error) {
	var changes snapshot.Changes
	err := c.db.Read(ctx, func(tx *sql.Tx) (err error) {
		for table, edits := range map[Table]*snapshot.Edits{
			Networks: &changes.Networks, Sites: &changes.Sites, Videos: &changes.Videos, Agreements: &changes.Agreements,
			LineItems: &changes.Lines, Creatives: &changes.Creatives, Renditions: &changes.Renditions, Trackers: &changes.Trackers,
		} {
			var sweeping uint32
			if *edits, sweeping, err = readEdits(ctx, tx, table, since); err != nil {
				return err
			}
			changes.Sweeping = max(changes.Sweeping, sweeping)
		}
		changes.Keys, err = readSigningKeys(ctx, tx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the catalog's changes: %w", err)
	}
	return &changes, nil
}

// readEdits also returns the last revision of which it may have left edits out.
func readEdits(ctx context.Context, q sqldb.Querier, table Table, since uint32) (edits snapshot.Edits, sweeping uint32, err error) {
	var (
		id   int64
		edit snapshot.Edit
		end  string
	)
	stopped, dated := "archived <> 0", table == LineItems || table == Agreements
	if table == LineItems {
		stopped = "(archived <> 0 OR status = 'paused')"
	}
	columns, dest := "id, revision, "+stopped, []any{&id, &edit.Revision, &edit.Stopped}
	if dated {
		columns, dest = columns+", `end`", append(dest, &end)
	}
	edits = snapshot.Edits{}
	read := func(clause string) error {
		return sqldb.Each(ctx, q, fmt.Sprintf("SELECT %s FROM %s WHERE revision > %d %s", columns, table, since, clause), nil, dest, func() (err error) {
			if dated {
				edit.End, err = storedDay(end, daypart.Forever)
			}
			edits[id] = edit
			return err
		})
	}
	if dated { // any edit may have brought an end forward
		return edits, 0, read("")
	}
	if err := read(fmt.Sprint("ORDER BY revision DESC LIMIT ", mostEdits)); err != nil || len(edits) < mostEdits {
		return edits, 0, err
	}
	sweeping = edit.Revision
	return edits, sweeping, read("AND " + stopped)
}
