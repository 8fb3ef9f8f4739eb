package scheduler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/scheduler/dag"
	"example.com/sprocket/scheduler/internal/agenda"
	"example.com/sprocket/scheduler/internal/state"
)

// ErrCancelled is the failure of a step whose run was cancelled.
var ErrCancelled = errors.New("cancelled")

// FinalError is the failure of an attempt that is not to be retried unasked.
type FinalError struct{ Err error }

func (e FinalError) Error() string { return e.Err.Error() }
func (e FinalError) Unwrap() error { return e.Err }

// failure is what is kept of a part whose last try failed.
type failure struct {
	Fingerprint string
	Tries       int
	Error       string
	// RetryAt is zero if no tries are left.
	RetryAt time.Time `json:",omitzero"`
}

func (f *failure) final() bool { return f.RetryAt.IsZero() }

func decodeFailures(stored []byte) (failures map[string]*failure, _ error) {
	if len(stored) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(stored, &failures); err != nil {
		return nil, fmt.Errorf("decode stored failures: %w", err)
	}
	return failures, nil
}

// countFailures adds the tries that have just ended to each part's failure.
func (p *plan) countFailures(now time.Time) {
	for _, part := range p.stale {
		if part.result != nil {
			part.failure = nil
		} else if part.err != nil {
			f := &failure{Fingerprint: part.Fingerprint, Tries: 1, Error: part.err.Error()}
			if part.failure != nil {
				f.Tries += part.failure.Tries
			}
			if part.failure = f; f.Tries <= p.node.task.Retries && !errors.As(part.err, new(FinalError)) {
				f.RetryAt = now.Add(f.pause(p.node.task))
			}
		}
	}
}

func (f *failure) pause(t *task) time.Duration { return agenda.Backoff(t.RetryDelay, f.Tries-1) }

// nextRetry returns the failure whose retry comes last, if any is to be retried.
func (p *plan) nextRetry() (last *failure) {
	for _, part := range p.stale {
		if f := part.failure; f != nil && !f.final() && (last == nil || f.RetryAt.After(last.RetryAt)) {
			last = f
		}
	}
	return last
}

// status says how the step stands, or nothing if some part has yet to be tried.
func (p *plan) status() (status state.Status) {
	if p.nextRetry() != nil {
		return state.Retrying
	}
	for _, part := range p.parts {
		switch {
		case part.result == nil && (part.err == nil || errors.Is(part.err, ErrCancelled)):
			return ""
		case part.result == nil:
			status = state.Failed
		case part.result.Fingerprint != part.Fingerprint && status != state.Failed:
			status = state.Stale
		case status == "":
			status = state.Success
		}
	}
	return status
}

// toCommit returns the step as it is to be stored.
func (p *plan) toCommit() (c state.Commit, err error) {
	parts, failures := p.toStore(), map[string]*failure{}
	for _, part := range p.parts {
		// A fresh start that was interrupted leaves the old failure standing.
		if f := cmp.Or(part.failure, p.failures[part.Name]); f != nil && part.result == nil {
			failures[part.Name] = f
		}
	}
	if len(failures) > 0 {
		if c.Failures, err = json.Marshal(failures); err != nil {
			return c, err
		}
	}
	c.Status = p.status()
	c.Hasty = c.Status == state.Success && p.node.task.Kind != dag.Job // a job's result may let old files go
	c.Changed = p.isNews(parts, c.Status)
	c.Result, err = json.Marshal(parts)
	return c, err
}

// isNews reports whether other DAGs should look at the step again. What feeds a
// publisher's calendar tells them of its own changes, and far more exactly.
func (p *plan) isNews(parts []PartResult, status state.Status) bool {
	n := p.node
	switch {
	case n.step.Interval.isAlways():
		return false
	case n.task.shared && n.task.calendar != nil:
		return n.owed
	case status == state.Success && p.record.Status != state.Success && p.record.Status != state.Stale:
		return true
	}
	return newResult(n.step, parts, nil).Digest != newResult(n.step, p.stored, nil).Digest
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
	history.committed, history.lookingSince = true, time.Time{}
	for _, part := range p.stale {
		if part.result == nil && part.err == nil {
			continue
		}
		if history.tried == nil {
			history.tried = map[string]error{}
		}
		history.tried[part.Name] = part.err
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
		lastErr, ran := p.node.history.tried[part.Name]
		if ran = ran && lastErr == nil; ran {
			report.Ran++
		} else {
			report.UpToDate++
		}
		for _, text := range part.result.Warnings {
			report.Warnings = append(report.Warnings, Warning{step, part.Name, text, ran})
		}
	}
	if p.status() == state.Stale {
		report.Stale = []Step{step}
	}
	return report
}
