package monitor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/sprocket/formats/printer"
)

const (
	checkFailed = "check-failed"
	// longestMessage cuts short what a script or a server has said.
	longestMessage = 600

	quickTimeout, slowTimeout = 5 * time.Second, 2 * time.Minute
)

// round is what one machine found at one time.
type round struct {
	at      time.Time
	machine string
	results map[string]result // by check
}

type result struct {
	findings []Finding
	// failed says that there may be more to find.
	failed bool
}

// clears reports whether the round, which did not find an alert, shows it to be over.
func (r round) clears(a Alert) bool {
	result, ran := r.results[a.Check]
	return ran && !result.failed && (a.Finder == r.machine || r.at.Sub(a.Seen).Abs() > othersWord)
}

// runAll runs checks at once, so that one which hangs holds up no other.
func runAll(ctx context.Context, checks []Check, now time.Time) map[string]result {
	var mu sync.Mutex
	var running sync.WaitGroup
	results := map[string]result{}
	for _, check := range checks {
		running.Go(func() {
			findings, err := check.run(ctx, now)
			if findings = slices.Clone(findings); err != nil {
				message := fmt.Sprintf("The check of %s has failed, so its alerts may be missing or out of date: %v", check.Name, err)
				findings = append(findings, Finding{Kind: checkFailed, Subject: check.Name, Priority: P2, Message: message})
			}
			for i := range findings {
				findings[i].Message = printer.Brief(findings[i].Message, longestMessage)
			}
			mu.Lock()
			defer mu.Unlock()
			results[check.Name] = result{findings, err != nil}
		})
	}
	running.Wait()
	return results
}

// run gives up on a check that does not heed its context, as a read of a dead mount does not.
func (c Check) run(ctx context.Context, now time.Time) ([]Finding, error) {
	timeout := quickTimeout
	if c.Slow {
		timeout = slowTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %v", timeout))
	defer cancel()
	type answer struct {
		findings []Finding
		err      error
	}
	answered := make(chan answer, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // which would take the ad server of `up` with it
				answered <- answer{err: fmt.Errorf("panic: %v", cause)}
			}
		}()
		findings, err := c.Find(ctx, now)
		answered <- answer{findings, err}
	}()
	select {
	case a := <-answered:
		return a.findings, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
