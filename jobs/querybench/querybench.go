// Package querybench replays the standard reports and the slowest logged queries on
// a home's own data, and ranks them. It only reads the warehouse.
package querybench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
	"example.com/sprocket/warehouse/report"
)

const (
	// Budget is how long a benchmark usually may take.
	Budget = 5 * time.Minute

	runs = 5
	// The slowest queries of the last week are replayed, from among so many, as some cannot be.
	slowest, candidates = 10, 100
	lookBack            = 7 * 24 * time.Hour
)

// Job is one benchmark.
type Job struct {
	Reporter *report.Reporter
	Book     *querylog.Book
	Budget   time.Duration
}

// Run stores the results in place of the last, and returns them, slowest first.
// A query that fails or runs out of time is a result like any other.
func (j Job) Run(ctx context.Context) ([]querylog.Result, error) {
	ctx = querylog.From(ctx, querylog.Replay)
	now := time.Now()
	results, err := j.choose(ctx, now)
	if err != nil {
		return nil, err
	}
	earlier, err := j.Book.Benchmark(ctx)
	if err != nil {
		return nil, err
	}
	for i := range results {
		// Each has an equal share of what is left, so the quick ones leave theirs to the slow.
		r, share := &results[i], time.Until(now.Add(j.Budget))/time.Duration(len(results)-i)
		if j.measure(ctx, r, max(share, 0)); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if k := slices.IndexFunc(earlier, func(old querylog.Result) bool { return same(old, *r) }); k >= 0 && earlier[k].Runs > 0 {
			r.Before = earlier[k].Median
		}
		r.At = now
	}
	slices.SortStableFunc(results, func(a, b querylog.Result) int { return cmp.Compare(b.Median, a.Median) })
	return results, j.Book.SetBenchmark(ctx, results)
}

// same reports whether two results are of one question, if perhaps about later dates.
func same(a, b querylog.Result) bool {
	return a.Name == b.Name && a.Network == b.Network && (a.Name != "" || a.Text == b.Text)
}

// choose returns the queries to replay, with those that are likely to be slow last.
func (j Job) choose(ctx context.Context, now time.Time) ([]querylog.Result, error) {
	chosen, err := standardReports(ctx, j.Reporter)
	if err != nil {
		return nil, err
	}
	logged, err := j.Book.Slowest(ctx, now.Add(-lookBack), now, candidates)
	logged = slices.DeleteFunc(logged, func(e querylog.Entry) bool {
		return e.Redacted || e.Outcome == querylog.Failed || e.Kind == querylog.Download || query.Explains(e.Text)
	})
	for _, entry := range slices.Backward(logged[:min(len(logged), slowest)]) {
		chosen = append(chosen, querylog.Result{Query: entry.Query})
	}
	return chosen, err
}

// measure runs a query several times, or as often as the time allowed lets it.
func (j Job) measure(ctx context.Context, r *querylog.Result, allowed time.Duration) {
	ctx, stop := context.WithTimeout(ctx, allowed)
	defer stop()
	run := j.runSQL
	if r.Kind == querylog.Report {
		run = j.runReport
	}
	var times []time.Duration
	var err error
	for err == nil && len(times) < runs {
		var took time.Duration
		if took, err = run(ctx, r); err == nil {
			times = append(times, took)
		}
	}
	slices.Sort(times)
	switch r.Runs = len(times); {
	case r.Runs > 0:
		r.Median, r.Best = times[r.Runs/2], times[0]
	case ctx.Err() != nil:
		r.Median, r.Problem = allowed, fmt.Sprintf("not done in the %v that it was allowed", allowed.Round(time.Millisecond))
	default:
		r.Problem = problemOf(err)
	}
}

// problemOf keeps only words of our own. DuckDB's may quote a viewer's hash from the data.
func problemOf(err error) string {
	_, refused := errors.AsType[report.RefusalError](err)
	if refused {
		return err.Error()
	}
	return "it fails: run it to see why"
}

// runSQL has a session for each run, as the sql command and a sql task do.
func (j Job) runSQL(ctx context.Context, r *querylog.Result) (time.Duration, error) {
	n := j.Reporter.Node()
	session, err := query.OpenWith(ctx, n, query.Options{Memory: n.Settings.Warehouse.ReportMemory, Query: r.Query})
	if err != nil {
		return 0, err
	}
	defer session.Close()
	if r.Plan == "" { // first, so that one that is never done has its plan
		if r.Plan, err = session.Plan(ctx, r.Query); err != nil {
			return 0, err
		}
	}
	start := time.Now()
	rows, err := session.Run(ctx, r.Query)
	r.Rows = max(r.Rows, rows)
	return time.Since(start), err
}

func (j Job) runReport(ctx context.Context, r *querylog.Result) (time.Duration, error) {
	var request report.Request
	options, err := url.ParseQuery(r.Text)
	if err := errors.Join(err, request.Apply(options)); err != nil {
		return 0, err
	}
	start := time.Now()
	answer, err := j.Reporter.Run(ctx, request)
	if err != nil {
		return 0, err
	}
	defer answer.Close()
	took := time.Since(start)
	if r.Rows = answer.Len(); r.Plan == "" {
		r.Plan, err = answer.Plan(ctx)
	}
	return took, err
}
