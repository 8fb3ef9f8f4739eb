package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
)

const (
	version                = 1
	histories store.Series = "probes/history"
	// remembered is a little less than the table holds.
	remembered = 24 * time.Hour
)

// History is the probes of the last day, oldest first, and what patrols have found.
type History struct {
	Version int     `json:"version"`
	Probes  []Probe `json:"probes,omitempty"`
	// Searched is the manifest of the table in which all of them have been looked for.
	Searched string `json:"searched,omitempty"`

	// Patrolled is the last hour that [Patrol] has reached in its round, or 0 between rounds.
	Patrolled adlog.Hour          `json:"patrolled,omitzero"`
	Lost      map[adlog.Hour]Loss `json:"lost,omitempty"`
}

// Read returns the history as it was last checked.
func Read(ctx context.Context, files store.Store) (History, error) {
	_, h, err := read(ctx, files)
	return h, err
}

func read(ctx context.Context, files store.Store) (int64, History, error) {
	h := History{Version: version}
	number, text, err := histories.Last(ctx, files)
	if err != nil || number == 0 {
		return 0, h, err
	}
	if err := frame.DecodeJSON(text, version, &h); err != nil {
		return 0, History{}, fmt.Errorf("%s: %w", histories.Key(number), err)
	}
	return number, h, nil
}

// update stores a change, if there is one. It starts again if another comes between.
func update(ctx context.Context, files store.Store, change func(*History) error) (History, error) {
	for {
		number, h, err := read(ctx, files)
		if err != nil {
			return h, err
		}
		before, _ := json.Marshal(h) // which it was just made from
		if err := change(&h); err != nil {
			return h, err
		}
		after, err := json.Marshal(h)
		if err != nil || bytes.Equal(before, after) {
			return h, err
		}
		if err = histories.Add(ctx, files, number+1, after); errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil {
			err = histories.Trim(ctx, files, number)
		}
		return h, err
	}
}

// add takes new probes. A failure stays until its target is probed again, or is a target no more.
func (h *History) add(sent []Probe, targets []string) {
	h.Probes = slices.DeleteFunc(h.Probes, func(old Probe) bool {
		again := func(p Probe) bool { return p.Target == old.Target }
		return old.State == Failed && (slices.ContainsFunc(sent, again) || !slices.Contains(targets, old.Target))
	})
	if len(sent) > 0 {
		h.Probes, h.Searched = append(h.Probes, sent...), ""
	}
}

func (h *History) latest() map[string]Probe {
	latest := map[string]Probe{}
	for _, p := range h.Probes {
		latest[p.Target] = p
	}
	return latest
}

// judge compares probes with their rows. One that is absent stays as it was, as while the warehouse is rebuilt.
func (h *History) judge(rows map[string]row) {
	for i := range h.Probes {
		p := &h.Probes[i]
		r, found := rows[p.Transaction]
		if !found || p.State == Failed {
			continue
		}
		p.Detail = fmt.Sprintf("requests %d, served %d, impressions %d, starts %d, completes %d", r.requests, r.served, r.impressions, r.starts, r.completes)
		switch counts := []int64{r.requests, r.served, r.impressions, r.starts, r.completes}; {
		case slices.Max(counts) > 1:
			p.State = Miscounted
		case slices.Min(counts) == 1:
			p.State, p.Detail = Counted, ""
		case p.State != Late:
			p.State = Waiting
		}
	}
}

// Findings has one for each kind of trouble at each target, about its latest probe of that kind, and one for lost files.
func (h *History) Findings() (findings []monitor.Finding) {
	seen := map[string]bool{}
	for _, p := range slices.Backward(h.Probes) {
		f := monitor.Finding{Kind: "probe-" + string(p.State), Subject: p.Target, Priority: monitor.P2}
		which := fmt.Sprintf("The probe of %s at %s", p.Target, monitor.Time(p.Sent))
		switch p.State {
		case Failed:
			f.Message = which + " failed: " + p.Detail + "."
		case Late:
			f.Message = which + " has not reached the warehouse whole: see 'sprocket probe check'."
		case Miscounted:
			f.Priority, f.Message = monitor.P1, which+" was counted more than once ("+p.Detail+"), so customers' ads may be too."
		default:
			continue
		}
		if !seen[f.Key()] {
			seen[f.Key()], findings = true, append(findings, f)
		}
	}
	return append(findings, h.lossFindings()...)
}
