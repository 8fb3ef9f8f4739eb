package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
)

// CompileForVideos is [Catalog.Compile] without a base that leaves out all videos but those with some keys.
func (c *Catalog) CompileForVideos(ctx context.Context, to *snapshot.Builder, keys ...string) error {
	return c.compile(ctx, compiler{to: to}, func(job compiler) error {
		_, err := job.withKeys(ctx, Videos, videoColumns, to.AddVideo, keys)
		return errors.Join(err, inTurn(ctx, job.zones, job.sites, job.agreements, job.ads))
	})
}

// CompileGoals gives a builder a base with only the line items that have a goal and do not
// end before a date, and the zones that they go by. If any sellers are given, it has only theirs.
func (c *Catalog) CompileGoals(ctx context.Context, to *snapshot.Builder, since time.Time, sellers ...int64) error {
	lines := fmt.Sprintf("archived = 0 AND coalesce(goal, daily_goal) IS NOT NULL AND `end` >= '%s'", since.Format(time.DateOnly))
	return c.compile(ctx, compiler{to: to}, func(job compiler) error {
		if len(sellers) == 0 {
			return errors.Join(job.zones(ctx), job.linesWhere(ctx, lines))
		}
		theirs := among("network_id", sellers) + " AND " + lines
		return errors.Join(job.zonesWhere(ctx, among("id", sellers)), job.formerSellers(ctx, theirs), job.linesWhere(ctx, theirs))
	})
}

// CompileRequest gives a builder a base with all that bears on requests for a video at a
// site, both by key. The line items of sellers who can have no rights there are only listed.
func (c *Catalog) CompileRequest(ctx context.Context, to *snapshot.Builder, site, video string) error {
	return c.compile(ctx, compiler{to: to}, func(job compiler) error {
		sellers, err := job.rights(ctx, []string{site}, video)
		if err != nil {
			return err
		}
		theirs := among("network_id", sellers)
		return errors.Join(job.formerSellers(ctx, theirs), job.linesWhere(ctx, theirs), job.listLines(ctx, "NOT "+theirs))
	})
}

// CompileLine is [Catalog.CompileRequest] for several sites and only one line item.
func (c *Catalog) CompileLine(ctx context.Context, to *snapshot.Builder, line int64, sites []string, video string) error {
	return c.compile(ctx, compiler{to: to}, func(job compiler) error {
		_, err := job.rights(ctx, sites, video)
		only := fmt.Sprint("id = ", line)
		return errors.Join(err, job.formerSellers(ctx, only), job.linesWhere(ctx, only))
	})
}

// rights compiles some sites, a video, the distributors' agreements and their
// parties' zones. It returns the networks that may be able to sell there.
func (c compiler) rights(ctx context.Context, sites []string, video string) (sellers []int64, _ error) {
	distributors, sitesErr := c.withKeys(ctx, Sites, siteColumns, c.to.AddSite, sites)
	owners, videosErr := c.withKeys(ctx, Videos, videoColumns, c.to.AddVideo, []string{video})
	if err := errors.Join(sitesErr, videosErr); err != nil {
		return nil, err
	}
	owners = append(owners, distributors...) // of what has no known video
	sellers, parties := slices.Clone(distributors), slices.Clone(owners)
	err := c.agreementsWhere(ctx, among("distributor_id", distributors), func(a snapshot.Agreement) {
		if parties = append(parties, a.Owner, a.Seller); slices.Contains(owners, a.Owner) {
			sellers = append(sellers, a.Seller)
		}
		c.to.AddAgreement(a)
	})
	if err != nil {
		return nil, err
	}
	return sellers, c.zonesWhere(ctx, among("id", parties))
}

// withKeys adds the live sites or videos that have some keys, and returns their networks.
func (c compiler) withKeys(ctx context.Context, table Table, columns []string, add func(string, snapshot.Property), keys []string) (networks []int64, _ error) {
	ids, err := liveIDs(ctx, c.tx, table, keys)
	if err != nil {
		return nil, err
	}
	err = scanAmong(ctx, c.tx, table, columns, slices.Collect(maps.Values(ids)), c.property(nil, func(key string, p snapshot.Property) {
		networks = append(networks, p.Network)
		add(key, p)
	}))
	return networks, err
}

// formerSellers compiles the zones of the networks that have given away the lines
// that meet a condition. What a line delivered for one is counted on that one's clock.
func (c compiler) formerSellers(ctx context.Context, where string) error {
	return c.zonesWhere(ctx, fmt.Sprintf("id IN (SELECT network_id FROM catalog_audit WHERE action = '%s' AND table_name = '%s' "+
		"AND row_id IN (SELECT id FROM line_items WHERE %s))", GivenAway, LineItems, where))
}

// linesWhere compiles the live lines that meet a condition, with their parts.
func (c compiler) linesWhere(ctx context.Context, where string) error {
	return c.adsWhere(ctx, where, "line_item_id IN (SELECT id FROM line_items WHERE "+where+")")
}

// listLines lists the live lines that meet a condition.
func (c compiler) listLines(ctx context.Context, where string) error {
	var id, seller int64
	var paused bool
	return sqldb.Each(ctx, c.tx, "SELECT id, network_id, status = 'paused' FROM line_items WHERE archived = 0 AND "+where, nil, []any{&id, &seller, &paused}, func() error {
		c.to.ListLine(id, seller, paused)
		return nil
	})
}
