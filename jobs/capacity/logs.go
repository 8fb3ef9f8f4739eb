package capacity

import (
	"context"
	"fmt"
	"time"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
)

// NoteLogs finds the busiest minute of each day whose requests in the warehouse have
// changed. It does nothing on a node that lacks the log-level tables.
func (h *History) NoteLogs(ctx context.Context, n *node.Node, now time.Time) error {
	if !n.Holds(generation.Hours) {
		return nil
	}
	live, err := n.Live(ctx)
	if err != nil {
		return err
	}
	hours, err := generation.ReadManifest(ctx, n.Local, live.Manifests[generation.Hours])
	if err != nil {
		return err
	}
	byDate, first := map[table.Date][]generation.Partition{}, dateOf(now)
	for _, partition := range hours.Partitions {
		date := dateOf(partition.Start)
		byDate[date], first = append(byDate[date], partition), min(first, date)
	}
	database, err := query.OpenDatabase(ctx, n, n.Settings.Warehouse.ReportMemory)
	if err != nil {
		return err
	}
	defer database.Close()
	for date := max(first, dateOf(now)-keptDays); date <= dateOf(now); date++ {
		files := generation.FilesOf(byDate[date], table.AdRequests)
		var requests int64
		for _, file := range files {
			requests += file.Rows
		}
		// Requests go when an import is withdrawn. But the first day may be what retention has left of it.
		day := h.day(date)
		if requests == day.LoggedOf || date == first && requests < day.LoggedOf {
			continue
		}
		sql := fmt.Sprintf("SELECT coalesce(max(n), 0) FROM (SELECT count(*) AS n FROM %s GROUP BY epoch_us(request_time) // %d)",
			database.Scan(table.AdRequests, files), time.Minute.Microseconds())
		if err := database.QueryRow(ctx, sql).Scan(&day.Logged); err != nil {
			return err
		}
		day.LoggedOf = requests
	}
	return nil
}
