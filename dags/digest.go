package dags

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/digest"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/monitor/notify"
	"example.com/sprocket/scheduler"
)

// Digest returns that of a date. A part that cannot be read is among its problems.
func (p *Pipeline) Digest(ctx context.Context, date table.Date, now time.Time) digest.Digest {
	d := digest.Digest{Date: date.String(), Written: now.UTC().Truncate(time.Second), Problems: map[digest.Part]string{}}
	note := func(part digest.Part, err error) {
		if err != nil {
			d.Problems[part] = err.Error()
		}
	}
	var err error
	d.Business, err = digest.ReadBusiness(ctx, p.env.node, date, now)
	note(digest.OfBusiness, err)
	d.Behind, err = p.linesBehind(ctx, now)
	note(digest.OfBehind, err)
	d.Alerts, err = p.openAlerts(ctx)
	note(digest.OfAlerts, err)
	d.Capacity, err = p.Capacity(ctx, now)
	note(digest.OfCapacity, err)
	d.SlowQueries, err = p.queries.Slowest(ctx, date.Midnight(), (date + 1).Midnight(), digest.Listed)
	results, benchmarkErr := p.queries.Benchmark(ctx)
	d.Slower = digest.Slower(results)
	note(digest.OfQueries, errors.Join(err, benchmarkErr))
	return d
}

func (p *Pipeline) linesBehind(ctx context.Context, now time.Time) (behind digest.Behind, _ error) {
	lines, err := p.env.linesAtRisk(ctx, now)
	slices.SortStableFunc(lines, func(a, b decision.Progress) int { return cmp.Compare(b.Expected-b.Delivered, a.Expected-a.Delivered) })
	for _, line := range lines[:min(len(lines), digest.Listed)] {
		behind.Worst = append(behind.Worst, digest.LateLine{ID: line.LineItem, Network: line.Seller, Warning: line.Warning})
	}
	behind.Count = len(lines)
	return behind, err
}

// digestJob has a part for each channel, or one that says that there is none.
type digestJob struct{ *Pipeline }

func (j digestJob) Plan(context.Context, scheduler.Step, scheduler.Upstream) (parts []scheduler.Part, _ error) {
	for _, channel := range notify.Channels(j.env.config.Alerts) {
		parts = append(parts, scheduler.Part{Name: channel.Name()})
	}
	if len(parts) == 0 {
		parts = []scheduler.Part{{}}
	}
	return parts, nil
}

func (j digestJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	d := j.Digest(ctx, table.DateOf(attempt.Step.Interval.Start.UTC()), time.Now())
	fmt.Fprintln(attempt.Log, d.Subject()) // and not the queries, which erasure could not reach here
	if attempt.Part.Name == "" {
		fmt.Fprintln(attempt.Log, "not sent, as sprocket.yaml has no alerts.webhook or alerts.mail; 'sprocket digest' prints it")
	}
	channels := slices.DeleteFunc(notify.Channels(j.env.config.Alerts), func(c notify.Channel) bool { return c.Name() != attempt.Part.Name })
	err := notify.Send(ctx, channels, notify.Message{Kind: "digest", Subject: d.Subject(), Text: d.Text(), Data: d})
	if err != nil && attempt.RunReason != scheduler.Scheduled { // a person would rather know than wait
		err = scheduler.FinalError{Err: err}
	}
	return scheduler.Output{}, err
}

func (p *Pipeline) openAlerts(ctx context.Context) (open []digest.Alert, _ error) {
	book, err := p.Monitor.Preview(ctx, monitor.Quick(p.Checks()))
	for _, a := range book.Open() {
		open = append(open, digest.Alert{Priority: a.Priority.String(), Message: a.Message, Since: a.Since})
	}
	return open, err
}
