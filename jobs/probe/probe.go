// Package probe watches the way from an ad server to the warehouse.
//
// A probe asks a server for an ad that is nobody's and fires its beacons. Its
// records are spooled, shipped and journaled with customers', in segments of their
// own, from which reduce fills the table probes. The [History] says what was sent
// and what became of it. [CheckLogs] holds servers' accounts against the journal,
// and [Patrol] the journal against the store.
package probe

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// State is what has become of a probe.
type State string

// The states.
const (
	Failed     State = "failed"  // a server did not answer as it should
	Waiting    State = "waiting" // for the warehouse
	Late       State = "late"
	Counted    State = "counted"
	Miscounted State = "miscounted"
)

// Probe is one request with its beacons.
type Probe struct {
	Transaction string    `json:"transaction"`
	Sent        time.Time `json:"sent"`
	// Target is a server's name, or a URL of the settings.
	Target string `json:"target"`
	State  State  `json:"state"`
	Detail string `json:"detail,omitempty"`
}

// Job probes one home.
type Job struct {
	Settings config.Probe
	Files    store.Store
	Node     *node.Node
	// Keys gives the installation's signing keys.
	Keys func(context.Context) (token.Keys, error)
}

// Run is the monitor's task. It probes the targets that are due, and looks for earlier probes.
func (j Job) Run(ctx context.Context, now time.Time) error {
	h, err := j.Check(ctx, now)
	if err != nil || j.Settings.Every == 0 {
		return err
	}
	const jitter = 30 * time.Second // of the task's start, which would otherwise put off every other round
	latest := h.latest()
	sent, err := j.probe(ctx, now, func(target string) bool {
		return latest[target].State == Failed || now.Sub(latest[target].Sent) >= j.Settings.Every-jitter
	})
	if err != nil || len(sent) == 0 {
		return err
	}
	return collect(ctx, j.Files, now)
}

// Send probes every target now. Those that fail are in the result, and are no error.
func (j Job) Send(ctx context.Context, now time.Time) ([]Probe, error) {
	return j.probe(ctx, now, func(string) bool { return true })
}

func (j Job) probe(ctx context.Context, now time.Time, due func(target string) bool) ([]Probe, error) {
	targets, err := j.targets(ctx, now)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, t := range targets {
		names = append(names, t.name)
	}
	sent, err := j.sendAll(ctx, now, slices.DeleteFunc(targets, func(t target) bool { return !due(t.name) }))
	if err != nil {
		return nil, err
	}
	_, err = update(ctx, j.Files, func(h *History) error {
		h.add(sent, names)
		return nil
	})
	return sent, err
}

// Check looks for the probes of the last day in the warehouse.
func (j Job) Check(ctx context.Context, now time.Time) (History, error) {
	return update(ctx, j.Files, func(h *History) error {
		h.Probes = slices.DeleteFunc(h.Probes, func(p Probe) bool { return now.Sub(p.Sent) > remembered })
		if len(h.Probes) == 0 {
			return nil
		}
		live, err := generation.Live(ctx, j.Files)
		if err != nil {
			return err
		}
		if manifest := live.Manifests[generation.Probes]; manifest != h.Searched {
			rows, err := j.rows(ctx)
			if err != nil {
				return err
			}
			h.judge(rows)
			h.Searched = manifest
		}
		for i, p := range h.Probes {
			if p.State == Waiting && now.Sub(p.Sent) > j.Settings.LateAfter {
				h.Probes[i].State = Late
			}
		}
		return nil
	})
}

// row is how often the table has a probe's request, its ad, and each of its beacons.
type row struct{ requests, served, impressions, starts, completes int64 }

func (j Job) rows(ctx context.Context) (map[string]row, error) {
	session, err := query.OpenWith(ctx, j.Node, query.Options{Views: []string{"probes"}})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	rows, id, r := map[string]row{}, "", row{}
	return rows, session.Each(ctx, `SELECT transaction_id, requests, served, impressions, starts, completes FROM probes`, nil,
		[]any{&id, &r.requests, &r.served, &r.impressions, &r.starts, &r.completes}, func() { rows[id] = r })
}

// collect deletes the segments of probes that have long left the table.
func collect(ctx context.Context, files store.Store, now time.Time) error {
	var old []string
	for info, err := range files.List(ctx, journal.ProbeFolder) {
		if err != nil {
			return err
		}
		if now.Sub(info.Written) > 2*remembered {
			old = append(old, info.Key)
		}
	}
	pinned, err := store.Pinned(ctx, files)
	if err != nil || pinned {
		return err
	}
	for _, key := range old {
		err = errors.Join(err, files.Delete(ctx, key))
	}
	return err
}
