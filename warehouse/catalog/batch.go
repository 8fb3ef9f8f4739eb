package catalog

import (
	"context"
	"fmt"
	"slices"

	"example.com/sprocket/formats/sheet"
)

// batch checks and stores runs of one file's rows.
type batch struct {
	*tableImport
	has  func(column int) bool // whether the file does
	pass pass

	nextKey string // the least stored key that the rows so far have not passed
}

func (b *batch) store(ctx context.Context, rows []*row) error {
	match := b.matchByID
	if b.pass == withoutIDs {
		match = b.matchByKey
	}
	stored, err := match(ctx, rows)
	if err != nil {
		return err
	}
	if b.w.onlyMissing {
		rows = slices.DeleteFunc(rows, func(r *row) bool { return stored[r.id()] != nil })
	}
	if err := b.confine(ctx, rows, stored); err != nil {
		return err
	}
	if err := b.checkReferences(ctx, rows); err != nil {
		return err
	}

	var changes []change
	for _, r := range rows {
		identified := b.claimID(r)
		old := stored[r.id()]
		b.complete(r, old)
		b.checkRespelt(r, old)
		b.checkRules(r)
		b.checkSeen(r, old)
		if identified && b.count(r, old) {
			if !r.sound(b.table.compared) {
				r = nil // its placeholders must not seem to clash with another row
			}
			changes = append(changes, change{old, r})
		}
	}
	if b.w.preview != nil {
		b.list(changes)
	} else if err := b.w.audit(ctx, b.table, changes); err != nil {
		return err
	}
	return b.apply(ctx, changes)
}

// change replaces one row with another. Either may be nil.
type change struct{ from, to *row }

func (b *batch) apply(ctx context.Context, changes []change) error {
	var (
		deletes []int64
		inserts []*row
		freed   []any
		moved   []*row
	)
	for _, c := range changes {
		if c.from != nil {
			deletes = append(deletes, c.from.id())
			if at := b.table.belonging(); c.to == nil || c.from.archived || c.from.values[at] != c.to.values[at] {
				moved = append(moved, c.from)
			}
		}
		if c.to != nil {
			inserts = append(inserts, c.to)
			b.w.noteName(c)
		}
		if from, to := c.from.liveKey(), c.to.liveKey(); from != to {
			if from != "" {
				freed = append(freed, from)
			}
			if to != "" {
				b.newKeys++
			}
		}
	}
	if err := b.w.freeKeys(ctx, b.table, freed); err != nil {
		return err
	}
	if err := b.w.unlist(ctx, b.table, moved); err != nil {
		return err
	}
	if err := b.markFormerParents(ctx, changes); err != nil {
		return err
	}
	if err := b.w.delete(ctx, b.table, deletes); err != nil {
		return err
	}
	return b.w.insert(ctx, inserts)
}

// markFormerParents marks the line items and creatives that parts have moved
// away from. Nothing else would tell a quick push that they have changed.
func (b *batch) markFormerParents(ctx context.Context, changes []change) error {
	at := slices.IndexFunc(b.table.columns, func(c column) bool { return c.partOf })
	var parents []int64
	for _, c := range changes {
		if at >= 0 && c.from != nil && c.to != nil && c.from.values[at] != c.to.values[at] {
			parents = append(parents, c.from.values[at].(int64))
		}
	}
	if len(parents) == 0 {
		return nil
	}
	_, err := b.w.exec(ctx, fmt.Sprintf("UPDATE %s SET revision = ? WHERE %s", b.table.columns[at].refers, among("id", parents)), b.w.revision)
	return err
}

// matchByID returns the stored rows that rows would replace.
func (b *batch) matchByID(ctx context.Context, rows []*row) (map[int64]*row, error) {
	var ids []int64
	for _, r := range rows {
		if r.id() <= b.lastStored {
			ids = append(ids, r.id())
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	stored := make(map[int64]*row, len(ids))
	return stored, b.table.eachStored(ctx, b.w, among("id", ids), nil, func(old *row) error {
		stored[old.id()] = old
		return nil
	})
}

// claimID reports whether the row has an id that no row before it had.
func (b *batch) claimID(r *row) bool {
	if r.isFaulty(0) {
		return false
	}
	first, seen := b.places.find(r.id())
	switch {
	case !seen:
		b.places.add(r.id(), r.place)
	case b.pass == withoutIDs:
		b.problems.report(r.place, "key", errRepeated(sheet.Quote(r.liveKey()), first, r.place))
	default:
		b.problems.report(r.place, "id", errRepeated(r.id(), first, r.place))
	}
	return !seen
}

// complete keeps the stored values of the columns that the file lacks.
func (b *batch) complete(r, old *row) {
	for i := 1; old != nil && i < len(r.values); i++ {
		if !b.has(i) {
			r.values[i] = old.values[i]
		}
	}
}

// checkRespelt reports stored text that has come back changed from a spreadsheet.
func (b *batch) checkRespelt(r, old *row) {
	for i := 1; old != nil && i < len(r.values); i++ {
		if r.unquoted&^r.faulty&(1<<i) != 0 && !r.isFaulty(0) {
			if err := sheet.CheckRespelt(old.values[i].(string), r.values[i].(string)); err != nil {
				b.fault(r, i, err)
			}
		}
	}
}

// checkRules reports each broken rule at the first of its columns that the file has.
func (b *batch) checkRules(r *row) {
	for _, rule := range b.table.rules {
		if !r.sound(rule.columns) {
			continue
		}
		if err := rule.check(r); err != nil {
			at := slices.IndexFunc(rule.columns, func(name string) bool { return b.has(b.table.index(name)) })
			b.fault(r, b.table.index(rule.columns[max(at, 0)]), err)
		}
	}
}

// count tallies a row and reports whether it changes anything.
func (b *batch) count(r, old *row) bool {
	switch {
	case old == nil || old.archived:
		b.tally.Added++
	case !slices.Equal(r.values, old.values):
		b.tally.Changed++
	default:
		b.tally.Unchanged++
		return false
	}
	return true
}
