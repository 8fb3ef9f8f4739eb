package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
)

// Compile gives a builder one consistent view of what serving needs. With a
// base, which the catalog must include, it reads only what has changed since.
func (c *Catalog) Compile(ctx context.Context, to *snapshot.Builder, base snapshot.Position) error {
	return c.compile(ctx, compiler{to: to, base: base}, func(job compiler) error {
		return inTurn(ctx, job.zones, job.sites, job.videos, job.agreements, job.ads)
	})
}

type compiler struct {
	*Catalog
	tx   *sql.Tx
	to   *snapshot.Builder
	base snapshot.Position
}

// compile fills in a file's header, and has a function add the rows, all in one view.
func (c *Catalog) compile(ctx context.Context, job compiler, rows func(compiler) error) error {
	err := c.db.Read(ctx, func(tx *sql.Tx) error {
		job.Catalog, job.tx = c, tx
		if err := job.header(ctx); err != nil {
			return err
		}
		return rows(job)
	})
	if err != nil {
		return fmt.Errorf("read the catalog: %w", err)
	}
	return nil
}

func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c compiler) overlay() bool { return c.base != snapshot.Position{} }

// changedIDs is a query for the ids of a table's rows that are newer than the
// base. As a subquery it keeps an ORDER BY id from scanning the table.
func (c compiler) changedIDs(table Table) string {
	return fmt.Sprintf("SELECT id FROM %s WHERE revision > %d", table, c.base.Revision)
}

func (c compiler) header(ctx context.Context) (err error) {
	h := &c.to.Header
	h.Base, h.Zones = c.base, map[int64]string{}
	if h.Position, err = readPosition(ctx, c.tx); err != nil {
		return err
	}
	if h.Keys, err = readSigningKeys(ctx, c.tx); err != nil {
		return err
	}
	h.ViewerKey, err = readViewerKey(ctx, c.tx)
	return err
}

func (c compiler) zones(ctx context.Context) error {
	if c.overlay() {
		return c.zonesWhere(ctx, "id IN ("+c.changedIDs(Networks)+")")
	}
	return c.zonesWhere(ctx, "TRUE")
}

func (c compiler) zonesWhere(ctx context.Context, where string) error {
	networks, err := readNetworksWhere(ctx, c.tx, where)
	for _, n := range networks {
		c.to.Header.Zones[n.ID] = n.Zone.String()
	}
	return err
}

var (
	siteColumns  = []string{"archived", "network_id", "key"}
	videoColumns = []string{"archived", "network_id", "key", "series", "genre", "cue_points"}
)

func (c compiler) sites(ctx context.Context) error {
	return c.scanChanged(ctx, Sites, siteColumns, c.property(c.to.ReplaceSite, c.to.AddSite))
}

func (c compiler) videos(ctx context.Context) error {
	return c.scanChanged(ctx, Videos, videoColumns, c.property(c.to.ReplaceVideo, c.to.AddVideo))
}

func (c compiler) scanChanged(ctx context.Context, table Table, columns []string, visit visitor) error {
	if c.overlay() {
		return scanWhere(ctx, c.tx, table, columns, visit, "id IN ("+c.changedIDs(table)+")")
	}
	return c.scan(ctx, c.tx, table, columns, visit)
}

// property returns a visitor of siteColumns or videoColumns.
func (c compiler) property(replace func(int64), add func(string, snapshot.Property)) visitor {
	var p snapshot.Property
	return func(id int64, cells []string) (err error) {
		if c.overlay() {
			replace(id)
		}
		if cells[0] != "0" {
			return nil
		}
		p.ID = id
		if p.Network, err = strconv.ParseInt(cells[1], 10, 64); err != nil {
			return err
		}
		if len(cells) == len(videoColumns) {
			p.Series, p.Genre = cells[3], cells[4]
			if p.Cues, err = appendCues(p.Cues[:0], cells[5]); err != nil {
				return fmt.Errorf("video %d: %w", id, err)
			}
		}
		add(cells[2], p)
		return nil
	}
}

func appendCues(cues []time.Duration, stored string) ([]time.Duration, error) {
	for text := range strings.FieldsSeq(stored) {
		cue, err := sheet.CellOf(text).Duration()
		if err != nil {
			return nil, err
		}
		cues = append(cues, cue)
	}
	return cues, nil
}

func (c compiler) agreements(ctx context.Context) error {
	return c.agreementsWhere(ctx, "id IN ("+c.changedIDs(Agreements)+")", c.to.AddAgreement)
}

func (c compiler) agreementsWhere(ctx context.Context, where string, add func(snapshot.Agreement)) error {
	var (
		a          snapshot.Agreement
		live       bool
		start, end string
	)
	query := "SELECT archived = 0, " + quoted("id", "owner_id", "distributor_id", "seller_id", "owner_share", "distributor_share", "inventory_share", "start", "end") +
		" FROM agreements WHERE " + where + " ORDER BY id"
	dest := []any{&live, &a.ID, &a.Owner, &a.Distributor, &a.Seller, &a.OwnerShare, &a.DistributorShare, &a.InventoryShare, &start, &end}
	return sqldb.Each(ctx, c.tx, query, nil, dest, func() (err error) {
		if c.overlay() {
			c.to.ReplaceAgreement(a.ID)
		}
		if a.Dates, err = storedDates(start, end); live {
			add(a)
		}
		return err
	})
}
