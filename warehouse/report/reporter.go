// Package report answers questions about one network's view of the warehouse.
//
// Every table that it reads is first cut down to what the counting rules show
// that network, so no grouping, filter or download can reach further.
//
//	reporter, err := report.Open(ctx, node.New(settings, files), catalog)
//	r, err := reporter.Run(ctx, report.Request{Network: 1, From: from, To: to, By: []report.Dimension{report.Site}})
//	defer r.Close()
//	err = r.Write(ctx, out, report.CSV)
package report

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/placement"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
)

// Reporter is safe for concurrent use. Each call reads the generation that its node has when it starts.
type Reporter struct {
	settings   config.Config
	node       *node.Node
	catalog    *catalog.Catalog
	arrivals   *arrivals.Index
	database   *query.Database
	placements placement.Book
	log        *querylog.Log
	// Viewers are counted, and DuckDB files written, one at a time: each takes memory of its own.
	counting, copying *semaphore.Weighted

	mu        sync.Mutex
	manifests map[generation.Shard]cachedManifest
}

type cachedManifest struct {
	key string
	generation.Manifest
}

// Open returns a node's reporter. It does not close the catalog.
func Open(ctx context.Context, n *node.Node, source *catalog.Catalog) (_ *Reporter, err error) {
	settings := n.Settings
	r := &Reporter{settings: settings, node: n, catalog: source, manifests: map[generation.Shard]cachedManifest{}}
	r.counting, r.copying = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	r.placements, r.log = placement.Open(n.Store), querylog.New(settings)
	if r.arrivals, err = arrivals.OpenHome(ctx, settings, n.Store); err != nil {
		return nil, err
	}
	if r.database, err = query.OpenDatabase(ctx, n, settings.Warehouse.ReportMemory); err != nil {
		return nil, errors.Join(err, r.arrivals.Close())
	}
	return r, nil
}

// Node returns the node that the reporter reads.
func (r *Reporter) Node() *node.Node { return r.node }

// Close frees the reporter, once its reports are closed.
func (r *Reporter) Close() error {
	defer r.log.Close()
	return errors.Join(r.database.Close(), r.arrivals.Close())
}

// Run answers a request, or returns a [RefusalError], and logs it. Close the report.
func (r *Reporter) Run(ctx context.Context, request Request) (*Report, error) {
	timer := r.log.Start(ctx, request.Logged())
	report, err := r.run(ctx, request)
	if err != nil {
		timer.Finish(0, err)
		return nil, err
	}
	timer.Finish(report.Len(), nil)
	return report, nil
}

func (r *Reporter) run(ctx context.Context, request Request) (*Report, error) {
	v, err := r.view(ctx, request.Network)
	if err != nil {
		return nil, err
	}
	q, err := request.question(v.network)
	if err != nil {
		return nil, err
	}
	report := &Report{Request: request, Network: v.network, Columns: q.columns(), hasTotal: q.hasTotal()}
	var freshness errgroup.Group
	freshness.Go(func() (err error) {
		report.Freshness, err = v.freshness(ctx, request.From, request.To, time.Now())
		return err
	})
	err = v.answer(ctx, q, report)
	if err := errors.Join(err, freshness.Wait()); err != nil {
		return nil, errors.Join(err, report.Close())
	}
	return report, nil
}

// Network returns a network, or a [RefusalError] if there is none.
func (r *Reporter) Network(ctx context.Context, id int64) (catalog.Network, error) {
	network, found, err := r.catalog.Network(ctx, id)
	if err == nil && !found {
		err = refusef("there is no network %d", id)
	}
	return network, err
}

// view is one network in one generation.
type view struct {
	*Reporter
	network catalog.Network
	live    generation.Generation
	shard   generation.Shard
	// days are the network's partitions on the dates of a question, and names those with the catalog's names.
	days, names []generation.Partition
}

func (r *Reporter) view(ctx context.Context, network int64) (_ *view, err error) {
	v := &view{Reporter: r}
	if v.network, err = r.Network(ctx, network); err != nil {
		return nil, err
	}
	if v.live, err = r.node.Live(ctx); err != nil {
		return nil, err
	}
	if err := r.database.Follow(ctx, v.live); err != nil {
		return nil, err
	}
	v.shard, err = v.findShard(ctx)
	v.live = v.live.For(v.shard)
	return v, err
}

func (v *view) answer(ctx context.Context, q question, report *Report) (err error) {
	if v.days, err = v.partitions(ctx, q.From, q.To); err != nil {
		return err
	}
	if err := v.lacks(table.Delivery); err != nil {
		return err
	}
	names, err := v.manifest(ctx, generation.Names, noPage)
	if err != nil {
		return err
	}
	v.names = names.Partitions
	sql, tables, err := v.sql(ctx, q)
	if err != nil {
		return err
	}
	report.Tables = tables
	report.result, err = v.database.Hold(ctx, sql)
	return err
}

// findShard returns the shard that has the network's rows: the one that it
// belongs in, unless it is yet to move there.
func (v *view) findShard(ctx context.Context) (generation.Shard, error) {
	placed, err := v.placements.Read(ctx)
	if err != nil {
		return "", err
	}
	own := generation.NetworkShard(placed.Of(v.network.ID))
	for _, shard := range slices.AppendSeq([]generation.Shard{own}, maps.Keys(v.live.Manifests)) {
		if !shard.HoldsNetworks() {
			continue
		}
		if manifest, err := v.manifest(ctx, shard, noPage); err != nil || manifest.Holds(v.network.ID) {
			return shard, err
		}
	}
	return own, nil
}

// partitions returns the network's rollups of some dates.
func (v *view) partitions(ctx context.Context, from, to table.Date) ([]generation.Partition, error) {
	manifest, err := v.manifest(ctx, v.shard, func(p generation.Page) bool { return p.Overlaps(around(from, to)) && p.Holds(v.network.ID) })
	days := slices.DeleteFunc(slices.Clone(manifest.Partitions), func(p generation.Partition) bool {
		return p.Date < from || p.Date > to || !slices.Contains(p.Networks, v.network.ID)
	})
	return days, errors.Join(err, v.need(v.shard, days))
}

// lacks refuses a question whose first day has expired from a table.
func (v *view) lacks(name table.Name) error {
	if len(v.days) == 0 {
		return nil
	}
	date := v.days[0].Date
	if name == table.AdRequests || name == table.ServedAds {
		date = table.DateOf(v.days[0].Start)
	}
	if err := v.live.Kept.Lacks(name, date); err != nil {
		return refusef("the report needs %s, but %v: ask for later dates", date, err)
	}
	return nil
}

// need refuses a question about partitions of a shard that the node does not hold.
func (v *view) need(shard generation.Shard, partitions []generation.Partition) error {
	if len(partitions) > 0 && !v.node.Holds(shard) {
		return refusef("%v", node.LacksError{shard})
	}
	return nil
}

// around returns a span that covers some dates in any zone.
func around(from, to table.Date) generation.Span {
	return generation.Span{Start: (from - 1).Midnight(), End: (to + 2).Midnight()}
}

func noPage(generation.Page) bool { return false }

// manifest returns a shard's with at least some of its pages open. It keeps the last one read, as a manifest never changes.
func (v *view) manifest(ctx context.Context, shard generation.Shard, wanted func(generation.Page) bool) (_ generation.Manifest, err error) {
	key := v.live.Manifests[shard]
	v.mu.Lock()
	cached := v.manifests[shard]
	v.mu.Unlock()
	switch {
	case cached.key != key:
		cached.Manifest, err = generation.ReadPages(ctx, v.node.Local, key, wanted)
	case slices.ContainsFunc(cached.Pages, wanted):
		cached.Manifest, err = cached.Open(ctx, v.node.Local, wanted)
	default:
		return cached.Manifest, nil
	}
	if err == nil {
		v.mu.Lock()
		v.manifests[shard] = cachedManifest{key, cached.Manifest}
		v.mu.Unlock()
	}
	return cached.Manifest, err
}
