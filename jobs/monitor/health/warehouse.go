package health

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/load"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/generation"
)

const (
	// longestUncounted is how long logs may wait once they have come and their hour has ended.
	longestUncounted = time.Hour
	// freshHours is how far back hours are compared with the journal.
	freshHours = 7 * 24
	// billedWithin is how long damage may still reach a statement.
	billedWithin = 45 * 24 * time.Hour
)

// Store checks that the store answers.
func (h Home) Store(ctx context.Context, _ time.Time) ([]monitor.Finding, error) {
	// In less than a check's time, since a store that hangs is down too.
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	var found findings
	if _, err := h.Files.Stat(ctx, "mark"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		found.add(monitor.P1, "store-down", "", "The store cannot be read, so nothing is counted or pushed: %v", err)
	}
	return found, nil
}

// Warehouse checks the ledger, and that it has the logs that have come.
func (h Home) Warehouse(ctx context.Context, now time.Time) ([]monitor.Finding, error) {
	live, err := generation.Live(ctx, h.Files)
	if err != nil {
		return nil, err
	}
	var found findings
	for _, shard := range slices.Sorted(maps.Keys(live.Holds)) {
		found.add(monitor.P3, "shard-held", string(shard), "No load has reached %s since it was held at %s.", shard, monitor.Time(live.Holds[shard].Since))
	}
	ledger, err := load.Ledger(ctx, h.Files, live)
	if err != nil {
		return found, err
	}
	found.ofLedger(ledger, now)

	hour, since, err := h.oldestUncounted(ctx, ledger, now)
	if err != nil || since.IsZero() || now.Sub(since) < longestUncounted {
		return found, err
	}
	scheduled, schedulerErr := h.Scheduled(ctx)
	serving, err := h.serving(ctx, now)
	f := found.add(urgentIf(scheduled || serving), "data-stale", "", "Logs have waited to be counted since %s. The earliest are of the hour from %s.",
		monitor.Time(since), monitor.Time(hour.Start().Time()))
	f.Page, f.Public = "/dags/warehouse", "Some logs have waited more than an hour to be counted, so reports may be behind."
	return found, errors.Join(schedulerErr, err)
}

func hourOf(row table.LedgerRow) adlog.Hour { return adlog.HourOf(time.UnixMicro(int64(row.Hour))) }

// ofLedger makes a finding for each month, so that new damage is news, and years of it no flood.
func (f *findings) ofLedger(ledger []table.LedgerRow, now time.Time) {
	eachMonth(ledger, func(row table.LedgerRow) bool { return !row.Balanced() }, func(month string, rows []table.LedgerRow) {
		f.add(monitor.P1, "ledger-unbalanced", month, "The ledger's records are not the sum of their fates in %s.", hoursOf(rows))
	})
	eachMonth(ledger, func(row table.LedgerRow) bool { return row.DamagedBytes > 0 }, func(month string, rows []table.LedgerRow) {
		var sum table.Fates
		for _, row := range rows {
			sum.Add(row.Fates)
		}
		recent := now.Sub(hourOf(rows[len(rows)-1]).Start().Time()) < billedWithin
		f.add(urgentIf(recent), "logs-damaged", month, "%s of logs are damaged, and their records not counted, in %s.",
			humanize.Bytes(uint64(sum.DamagedBytes)), hoursOf(rows))
	})
}

func eachMonth(ledger []table.LedgerRow, wanted func(table.LedgerRow) bool, visit func(month string, rows []table.LedgerRow)) {
	months := map[string][]table.LedgerRow{}
	for _, row := range ledger {
		if wanted(row) {
			month := hourOf(row).Start().Time().Format("2006-01")
			months[month] = append(months[month], row)
		}
	}
	for _, month := range slices.Sorted(maps.Keys(months)) {
		visit(month, months[month])
	}
}

func hoursOf(rows []table.LedgerRow) string {
	text := "the hour from " + monitor.Time(hourOf(rows[0]).Start().Time())
	if len(rows) > 1 {
		text += fmt.Sprintf(" and %d later", len(rows)-1)
	}
	return text
}

// oldestUncounted looks at the recent hours that ended a while ago, for the first
// arrival that the ledger lacks. It returns since when that could have been counted, or zero.
func (h Home) oldestUncounted(ctx context.Context, ledger []table.LedgerRow, now time.Time) (hour adlog.Hour, since time.Time, _ error) {
	if err := h.Arrivals.CatchUp(ctx); err != nil {
		return 0, since, err
	}
	last := adlog.HourOf(now.Add(-longestUncounted)) - 1
	logged, err := h.Arrivals.Logged(ctx, last-freshHours, last)
	if err != nil {
		return 0, since, err
	}
	counted := map[adlog.Hour]int64{}
	for _, row := range ledger {
		if of := hourOf(row); row.DamagedBytes > 0 { // no run would count the rest
			delete(logged, of)
		} else if logged[of].Records > 0 {
			counted[of] = row.Records
		}
	}
	var first int64
	for _, of := range slices.Sorted(maps.Keys(logged)) {
		if logged[of].Records <= counted[of] {
			continue
		}
		arrival, err := h.arrivalAfter(ctx, of, counted[of])
		if err != nil {
			return 0, since, err
		}
		if arrival > 0 && (first == 0 || arrival < first) {
			hour, first = of, arrival
		}
	}
	if first == 0 {
		return 0, since, nil
	}
	entry, err := journal.Entry(ctx, h.Files, first)
	return hour, slices.MaxFunc([]time.Time{entry.Time, (hour + 1).Start().Time()}, time.Time.Compare), err
}

// arrivalAfter returns the arrival that took an hour past some number of records, or 0.
func (h Home) arrivalAfter(ctx context.Context, hour adlog.Hour, records int64) (int64, error) {
	segments, err := h.Arrivals.Segments(ctx, hour)
	if errors.Is(err, arrivals.ErrFrozen) {
		return 0, nil
	}
	for _, segment := range segments {
		if records -= segment.Records; records < 0 {
			return segment.Arrival, nil
		}
	}
	return 0, err
}
