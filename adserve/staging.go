package adserve

import (
	"path/filepath"
	"sync"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/adserve/stage"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

// stager returns the server's part in rollouts, and adds its gauges to the metrics.
func (s Server) stager(own folder, id fleet.ID, address string, m *meters, unshipped func() time.Time) (_ *stage.Stager, err error) {
	snapshots := s.Store
	if s.Config.Datacenter.IsSet() {
		if snapshots, err = store.OpenDatacenter(s.Config); err != nil {
			return nil, err
		}
	}
	stager := stage.New(stage.Server{
		ID: id, Address: address, Store: snapshots, Folder: filepath.Join(own.path, snapshotFolder), CanaryFor: s.Config.Serve.CanaryFor,
		Rehearse: rehearse, Counts: m.counts, Unshipped: unshipped, Spool: own.log(), Log: s.Log,
	})
	m.NewGauge("sprocket_snapshot_revision", func() float64 { return float64(stager.Revision()) })
	m.newFlag("sprocket_snapshot_behind", stager.Behind)
	disk := func() store.Space {
		space, _ := store.SpaceAt(stager.Spool) // a disk that cannot be measured has no room
		return space
	}
	m.NewGauge("sprocket_disk_free_bytes", func() float64 { return float64(disk().Free) })
	m.NewGauge("sprocket_disk_size_bytes", func() float64 { return float64(disk().Size) })
	m.NewGauge("sprocket_unshipped_seconds", func() float64 {
		if since := unshipped(); !since.IsZero() {
			return time.Since(since).Seconds()
		}
		return 0
	})
	return stager, nil
}

// rehearsals is apart from exchanges, since its members borrow their callers' decisions.
var rehearsals = sync.Pool{New: func() any { return new(exchange) }}

// rehearse decides a request, and writes its records and its VAST where nobody reads them.
func rehearse(s *snapshot.Snapshot, request *decision.Request, response *decision.Response) error {
	if err := decision.Decide(s, request, response); err != nil {
		return err
	}
	x, _ := rehearsals.Get().(*exchange)
	x.snapshot, x.now, x.query, x.decision, x.body = s, request.Time, query{Request: *request}, *response, x.body[:0]
	x.appendTransaction(newUUID(), false)
	rehearsals.Put(x) // not after a panic, which may have left it in any state
	return nil
}
