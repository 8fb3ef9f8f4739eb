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
	files, requests := map[table.Date][]table.File{}, map[table.Date]int64{}
	for _, partition := range hours.Partitions {
		date := dateOf(partition.Start)
		for _, file := range partition.Files {
			if file.Table == table.AdRequests && date >= dateOf(now)-keptDays {
				files[date], requests[date] = append(files[date], file), requests[date]+file.Rows
			}
		}
	}
	database, err := query.OpenDatabase(ctx, n, n.Settings.Warehouse.ReportMemory)
	if err != nil {
		return err
	}
	defer database.Close()
	for date := range files {
		day := h.day(date)
		if requests[date] == day.LoggedOf {
			continue
		}
		sql := fmt.Sprintf("SELECT count(*) AS n FROM %s GROUP BY epoch_us(request_time) // %d ORDER BY n DESC LIMIT 1",
			database.Scan(table.AdRequests, files[date]), time.Minute.Microseconds())
		if err := database.QueryRow(ctx, sql).Scan(&day.Logged); err != nil {
			return err
		}
		day.LoggedOf = requests[date]
	}
	return nil
}
