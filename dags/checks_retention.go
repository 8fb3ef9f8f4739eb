package dags

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/retention"
)

// setAsideTerm is how long records that were set aside are news. They stay for good, and their alert should not.
const setAsideTerm = 7 * 24 * time.Hour

func (e *env) checkRetention(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	if err := e.arrivals.CatchUp(ctx); err != nil {
		return nil, err
	}
	aside, asideErr := e.findSetAside(ctx, now)
	overdue, overdueErr := e.findOverdue(ctx, now)
	return append(aside, overdue...), errors.Join(asideErr, overdueErr)
}

// findSetAside finds records that have lately come too late to count.
func (e *env) findSetAside(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	aside, err := e.arrivals.SetAside(ctx)
	if err != nil || len(aside) == 0 {
		return nil, err
	}
	var records, last int64
	for _, segment := range aside {
		records, last = records+segment.Records, max(last, segment.Arrival)
	}
	if entry, err := journal.Entry(ctx, e.files, last); err != nil || now.Sub(entry.Time) > setAsideTerm {
		return nil, err
	}
	return []monitor.Finding{{
		Kind: "logs-set-aside", Subject: fmt.Sprint("arrival ", last), Priority: monitor.P3, // so that each new one is heard of
		Message: fmt.Sprintf("records came after their hours' logs had expired, and count in nothing: %d in all, of requests from %s to %s",
			records, table.DateOfHour(aside[0].Hour), table.DateOfHour(aside[len(aside)-1].Hour)),
	}}, nil
}

// findOverdue finds logs that should have expired days ago.
func (e *env) findOverdue(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	const grace = 2 // days
	frozen, err := e.arrivals.Frozen(ctx)
	if err != nil {
		return nil, err
	}
	overdue, err := e.arrivals.Hours(ctx, frozen, (retention.FirstKept(e.config.Retention.Logs, now)-grace).FirstHour()-1)
	if err != nil || len(overdue) == 0 {
		return nil, err
	}
	return []monitor.Finding{{
		Kind: "retention-overdue", Priority: monitor.P3,
		Message: fmt.Sprintf("logs of %s are past retention.logs and still kept: 'sprocket retention show' says why", table.DateOfHour(overdue[0])),
	}}, nil
}
