package catalog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/internal/sqldb"
)

// State is where a row stands on a date. Only line items are ever other than Live or Removed.
type State string

// The states.
const (
	Live      State = "live" // any of the next four
	Running   State = "running"
	Scheduled State = "scheduled"
	Paused    State = "paused"
	Ended     State = "ended"
	Removed   State = "archived"
)

// State returns where the row stands on a date.
func (r Record) State(today time.Time) State {
	switch date := today.Format(time.DateOnly); {
	case r.Archived:
		return Removed
	case r.Table != LineItems:
		return Live
	case r.Cells["end"] < date:
		return Ended
	case r.Cells["status"] == "paused":
		return Paused
	case r.Cells["start"] > date:
		return Scheduled
	}
	return Running
}

// condition is [Record.State] in SQL.
func (s State) condition(today time.Time) string {
	return strings.NewReplacer("{today}", today.Format("'2006-01-02'")).Replace(map[State]string{
		Live:      "archived = 0",
		Running:   "archived = 0 AND `end` >= {today} AND status = 'active' AND `start` <= {today}",
		Scheduled: "archived = 0 AND `end` >= {today} AND status = 'active' AND `start` > {today}",
		Paused:    "archived = 0 AND `end` >= {today} AND status = 'paused'",
		Ended:     "archived = 0 AND `end` < {today}",
		Removed:   "archived > 0",
	}[s])
}

// Listing asks for a page of a table's rows, highest id first.
type Listing struct {
	Table  Table
	State  State // Live if empty
	Today  time.Time
	Parent int64 // of parts, unless 0
	// Search is an id, a key, or words that must all occur in a row's names, in any letter case.
	Search string
	Before int64 // the Next of the page before
	Limit  int
}

// Page is some rows of a listing.
type Page struct {
	Records []Record
	// Next is where the listing goes on, or 0 at its end. A search of very many rows
	// stops short of its limit, and even empty-handed, to answer in good time.
	Next int64
}

// A search reads searchStep rows at a time, and at most maxSearched for a page.
// An index of words would make every import several times slower.
const (
	searchStep  = 5_000
	maxSearched = 40 * searchStep
)

var searchedColumns = []string{"name", "title", "key", "series", "advertiser", "campaign"}

// List returns a page of the rows that the actor may see.
func (c *Catalog) List(ctx context.Context, l Listing) (page Page, err error) {
	t := l.Table.table()
	where := cmp.Or(l.State, Live).condition(l.Today)
	if l.Parent != 0 {
		where += fmt.Sprintf(" AND %s = %d", t.columns[t.belonging()].name, l.Parent)
	}
	before := cmp.Or(l.Before, math.MaxInt64)
	if l.Before != 0 {
		before-- // ids reach the top of their range, so the bound is inclusive
	}
	if strings.TrimSpace(l.Search) != "" {
		return c.search(ctx, l, where, before)
	}
	page.Records, err = c.actor.records(ctx, c.db, t, t.highest(c.actor.Network, fmt.Sprint(where, " AND id <= ", before), l.Limit+1))
	if len(page.Records) > l.Limit {
		page.Records, page.Next = page.Records[:l.Limit], page.Records[l.Limit-1].ID
	}
	return page, err
}

// search puts the rows that the text names exactly first, wherever they lie.
func (c *Catalog) search(ctx context.Context, l Listing, where string, from int64) (page Page, err error) {
	t := l.Table.table()
	id, _ := strconv.ParseInt(l.Search, 10, 64)
	named := []int64{id, 0}
	if t.key != 0 {
		if err := c.db.QueryRowContext(ctx, "SELECT coalesce(max(id), 0) FROM "+t.keyTable()+" WHERE `key` = ?", l.Search).Scan(&named[1]); err != nil {
			return page, err
		}
	}
	if l.Before == 0 {
		if page.Records, err = c.actor.records(ctx, c.db, t, where+" AND "+among("id", named)); err != nil {
			return page, err
		}
	}
	found, next, err := t.scanFor(ctx, c.db, strings.Fields(strings.ToLower(l.Search)), c.actor.Network, where, from, l.Limit)
	if found = slices.DeleteFunc(found, func(id int64) bool { return slices.Contains(named, id) }); err != nil || len(found) == 0 {
		return Page{page.Records, next}, err
	}
	records, err := c.actor.records(ctx, c.db, t, among("id", found)+" ORDER BY id DESC")
	return Page{append(page.Records, records...), next}, err
}

// scanFor returns the ids, from one downwards, of rows that hold all the words,
// and the last id that it read unless none is left. It compares here because
// SQLite knows the letter case of ASCII alone.
func (t *table) scanFor(ctx context.Context, q sqldb.Querier, words []string, network int64, where string, from int64, limit int) (found []int64, last int64, _ error) {
	columns := slices.DeleteFunc(slices.Clone(searchedColumns), func(name string) bool { return t.index(name) < 0 })
	if len(columns) == 0 {
		return nil, 0, nil
	}
	var (
		id   int64
		text string
	)
	query := fmt.Sprintf("SELECT id, concat_ws(' ', %s) FROM %s WHERE %s", quoted(columns...), t.name, t.highest(network, where+" AND id <= ?", searchStep))
	for searched := 0; searched < maxSearched && len(found) <= limit; from = id - 1 {
		began := searched
		err := sqldb.Each(ctx, q, query, []any{from}, []any{&id, &text}, func() error {
			searched++
			if text := strings.ToLower(text); !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
				found = append(found, id)
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
		if last = id; searched-began < searchStep {
			last = 0
			break
		}
	}
	if len(found) > limit {
		return found[:limit], found[limit-1], nil
	}
	return found, last, nil
}

// Records returns those of the rows with these ids that the actor may see, by id.
func (c *Catalog) Records(ctx context.Context, table Table, ids []int64) (map[int64]Record, error) {
	byID := make(map[int64]Record, len(ids))
	for some := range slices.Chunk(ids, batchRows) {
		records, err := c.actor.records(ctx, c.db, table.table(), among("id", some))
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			byID[r.ID] = r
		}
	}
	return byID, nil
}
