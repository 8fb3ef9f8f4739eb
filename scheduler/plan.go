package scheduler

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"example.com/sprocket/scheduler/internal/state"
)

// history is what a run remembers of a step that it may have to plan again.
type history struct {
	// tried holds the parts that this run has committed or given up on, by name.
	// They are not forced again, and a failure is not repeated.
	tried map[string]trial
	// remakes counts the times that its upstream was redone for scratch files.
	remakes int
}

type trial struct {
	fingerprint string
	err         error
}

// plan is a step's parts, set against what is committed.
type plan struct {
	node   *node
	inputs inputs
	record state.Record
	stored []PartResult
	parts  []plannedPart
	stale  []*plannedPart // those to run
}

type plannedPart struct {
	Part
	reason string      // why it must run, if it must
	old    *PartResult // the last success, of whatever fingerprint
	result *PartResult // the success of this fingerprint, once there is one
	err    error
}

// planOptions are reasons to redo parts whose inputs are unchanged.
type planOptions struct {
	force   bool
	scratch bool // a dependant needs the step's scratch files
}

// plan asks a step's job for its parts, and works out which must run. The record
// must have been read before this call.
func (e *Engine) plan(ctx context.Context, n *node, all inputs, record state.Record, options planOptions) (*plan, error) {
	upstream, err := all.upstream(ctx, n.task, n.step.Interval)
	if err != nil {
		return nil, err
	}
	parts, err := guard(func() ([]Part, error) { return n.task.job.Plan(ctx, n.step, upstream) })
	if err == nil {
		err = checkParts(parts)
	}
	if err != nil {
		return nil, fmt.Errorf("plan: %w", err)
	}
	p := &plan{node: n, inputs: all, record: record, parts: make([]plannedPart, len(parts))}
	if p.stored, err = decodeParts(record.Result); err != nil {
		return nil, err
	}
	stored := make(map[string]*PartResult, len(p.stored))
	for i, part := range p.stored {
		stored[part.Name] = &p.stored[i]
	}
	for i, part := range parts {
		planned := &p.parts[i]
		part.Cost = max(part.Cost, 1) // no work is free
		*planned = plannedPart{Part: part, old: stored[part.Name]}
		tried, wasTried := n.history.tried[part.Name]
		if planned.reason, err = e.staleness(ctx, planned, options.scratch); err != nil {
			return nil, err
		}
		if planned.reason == "" && options.force && !wasTried {
			planned.reason = reasonForced
		}
		failed := tried.err != nil && tried.fingerprint == part.Fingerprint
		switch {
		case failed && (planned.reason != "" || options.force):
			planned.err = tried.err
		case planned.reason == "":
			planned.result = planned.old
		default:
			p.stale = append(p.stale, planned)
		}
	}
	return p, nil
}

func checkParts(parts []Part) error {
	names := make(map[string]bool, len(parts))
	for _, part := range parts {
		if names[part.Name] {
			return fmt.Errorf("two parts are named %q", part.Name)
		}
		if !utf8.ValidString(part.Name) || !utf8.ValidString(part.Fingerprint) {
			return fmt.Errorf("the name or fingerprint of part %q is not UTF-8", part.Name)
		}
		names[part.Name] = true
	}
	return nil
}

// staleness says why a part's last success will not do, or nothing if it will.
func (e *Engine) staleness(ctx context.Context, part *plannedPart, needScratch bool) (string, error) {
	switch {
	case part.old == nil:
		return reasonNeverRun, nil
	case part.old.Fingerprint != part.Fingerprint:
		return reasonInputChanged, nil
	}
	keys := part.old.Files
	if needScratch {
		keys = slices.Concat(keys, part.old.Scratch)
	}
	if ok, err := e.allExist(ctx, keys); ok || err != nil {
		return "", err
	}
	return reasonOutputMissing, nil
}

// publishes reports whether the step ends with a call of [Publisher.Publish].
func (p *plan) publishes() bool { return p.node.task.publisher != nil && len(p.parts) > 0 }

// hasWork reports whether the step needs its lease.
func (p *plan) hasWork() bool {
	return len(p.stale) > 0 || p.publishes() ||
		!slices.EqualFunc(p.toStore(), p.stored, func(a, b PartResult) bool { return a.Name == b.Name })
}

// toStore returns each planned part's latest success. One of an old fingerprint
// is kept for its files, but is never part of a [Result].
func (p *plan) toStore() (parts []PartResult) {
	for _, part := range p.parts {
		if part.result != nil {
			parts = append(parts, *part.result)
		} else if part.old != nil {
			parts = append(parts, *part.old)
		}
	}
	return parts
}

// dropped names the committed parts that are no longer planned.
func (p *plan) dropped() (names []string) {
	planned := make(map[string]bool, len(p.parts))
	for _, part := range p.parts {
		planned[part.Name] = true
	}
	for _, part := range p.stored {
		if !planned[part.Name] {
			names = append(names, part.Name)
		}
	}
	return names
}

func (p *plan) result() *Result {
	var (
		parts  []PartResult
		failed []string
	)
	for _, part := range p.parts {
		if part.result != nil {
			parts = append(parts, *part.result)
		} else {
			failed = append(failed, part.Name)
		}
	}
	return newResult(p.node.step, parts, failed)
}

// costs returns the cost of each stale part.
func (p *plan) costs() []int64 {
	costs := make([]int64, len(p.stale))
	for i, part := range p.stale {
		costs[i] = part.Cost
	}
	return costs
}

// remember adds the parts that have run to the step's history.
func (p *plan) remember() {
	history := &p.node.history
	for _, part := range p.stale {
		if part.result == nil && part.err == nil {
			continue
		}
		if history.tried == nil {
			history.tried = map[string]trial{}
		}
		history.tried[part.Name] = trial{part.Fingerprint, part.err}
	}
}

// report describes the step as it stands.
func (p *plan) report() (report Report) {
	step := p.node.step
	for _, part := range p.parts {
		if part.err != nil {
			report.Failures = append(report.Failures, Failure{step, part.Name, part.err})
		}
		if part.result == nil {
			continue
		}
		tried, ran := p.node.history.tried[part.Name]
		if ran = ran && tried.err == nil; ran {
			report.Ran++
		} else {
			report.UpToDate++
		}
		for _, text := range part.result.Warnings {
			report.Warnings = append(report.Warnings, Warning{step, part.Name, text, ran})
		}
	}
	return report
}
