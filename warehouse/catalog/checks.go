package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/internal/sqldb"
)

// checkReferences reports the ids in rows that no live row has.
func (im *tableImport) checkReferences(ctx context.Context, rows []*row) error {
	for i, c := range im.table.columns {
		if c.refers == "" {
			continue
		}
		target := im.others[c.refers]
		if err := target.lookUp(ctx, rows, i); err != nil {
			return err
		}
		for _, r := range rows {
			id := r.values[i].(int64)
			if _, exists := target.standings[id]; r.isFaulty(i) || exists && c.partOf && im.w.onlyMissing { // see archiveOrphans
				continue
			}
			if err := target.checkLive(id); err != nil {
				im.fault(r, i, err)
			}
		}
	}
	return nil
}

// lookUp learns whether this table has, live or archived, the ids in a column of another's rows.
func (im *tableImport) lookUp(ctx context.Context, rows []*row, column int) error {
	unknown := map[int64]bool{}
	for _, r := range rows {
		id := r.values[column].(int64)
		if _, known := im.standings[id]; !known {
			unknown[id] = true
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	network := im.w.actor.Network
	if im.table.name == Networks {
		network = 0 // an agreement may name any
	}
	found, err := readStandings(ctx, im.w, im.table, network, slices.Collect(maps.Keys(unknown)))
	maps.Copy(im.standings, found)
	return err
}

// readStandings says, for those of the ids that exist as far as a network can
// see, whether they are live.
func readStandings(ctx context.Context, q sqldb.Querier, t *table, network int64, ids []int64) (map[int64]bool, error) {
	var (
		standings = map[int64]bool{}
		id        int64
		live      bool
	)
	query := fmt.Sprintf("SELECT id, archived = 0 FROM %s WHERE %s AND %s", t.name, among("id", ids), t.visibleTo(network))
	return standings, sqldb.Each(ctx, q, query, nil, []any{&id, &live}, func() error {
		standings[id] = live
		return nil
	})
}

func (im *tableImport) checkLive(id int64) error {
	live, exists := im.standings[id]
	if live || im.unreadable {
		return nil
	}
	switch _, imported := im.places.find(id); {
	case imported: // with a problem of its own
		return nil
	case exists:
		return fmt.Errorf("%s %d was removed: import it again to restore it", im.table.name.Noun(), id)
	}
	return fmt.Errorf("there is no %s %d", im.table.name.Noun(), id)
}

// checkOverlaps reports agreements that share their parties and a day.
func (im *tableImport) checkOverlaps(ctx context.Context) error {
	all, err := readAgreements(ctx, im.w)
	if err != nil {
		return err
	}
	for _, agreements := range all {
		longest := agreements[0] // of those so far, the last to end
		for _, a := range agreements[1:] {
			if a.First <= longest.Last {
				im.reportOverlap(longest.id, a.id)
			}
			if a.Last > longest.Last {
				longest = a
			}
		}
	}
	return nil
}

func (im *tableImport) reportOverlap(earlier, later int64) {
	column, other := "start", earlier
	at, imported := im.places.find(later)
	if !imported {
		column, other = "end", later
		at, imported = im.places.find(earlier)
	}
	if !imported {
		return // not this import's doing
	}
	where := "in the catalog"
	if otherPlace, ok := im.places.find(other); ok {
		where = "on " + otherPlace.seenFrom(at)
	}
	im.problems.report(at, column, fmt.Errorf("the dates overlap those of agreement %d %s, which has the same owner, distributor and seller", other, where))
}
