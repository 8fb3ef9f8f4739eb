package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/printer"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/query"
	"example.com/sprocket/warehouse/querylog"
)

var (
	lastOfMay = time.Date(2025, time.May, 31, 0, 0, 0, 0, time.UTC)
	// loadedDays are six around the turn of a month, and one that is recent.
	loadedDays = []time.Time{
		lastOfMay.AddDate(0, 0, -2), lastOfMay.AddDate(0, 0, -1), lastOfMay, lastOfMay.AddDate(0, 0, 1), lastOfMay.AddDate(0, 0, 2),
		lastOfMay.AddDate(0, 0, 3), time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -3),
	}
)

func fileOf[R table.Row](t *testing.T, files store.Store, prefix string, name table.Name, row R) table.File {
	w := table.Create[R](t.Context(), files, generation.Folder+"/"+prefix, name)
	*w.Add() = row
	file, err := w.Commit()
	require.NoError(t, err)
	return file
}

// loadedNode has a file of delivery, inventory and served_ads for each of the days. Their network is 14 hours
// ahead of UTC. It also has one of delivery_hourly, as does network 2 in another shard.
func loadedNode(t *testing.T) *node.Node {
	n := emptyNode(t)
	partitions := map[generation.Shard][]generation.Partition{
		generation.Names: {{Files: []table.File{fileOf(t, n.Store, "names/a", table.Networks, table.NameRow{ID: 1, Name: "One"})}}},
	}
	for i, midnight := range loadedDays {
		date, count := table.DateOf(midnight), int64(1)<<i
		day, prefix := table.NetworkDay{Network: 1, Date: date}, fmt.Sprintf("shards/0/date=%s/a", date)
		partitions["shard-0"] = append(partitions["shard-0"], generation.Partition{
			Span: generation.Span{Start: midnight.Add(-14 * time.Hour), End: midnight.Add(10 * time.Hour)}, Date: date, Networks: []int64{1},
			Files: []table.File{
				fileOf(t, n.Store, prefix, table.Delivery, table.DeliveryRow{NetworkDay: day, Site: count}),
				fileOf(t, n.Store, prefix, table.Inventory, table.InventoryRow{NetworkDay: day, RequestSums: table.RequestSums{Requests: count}}),
			},
		})
		served := table.ServedAdRow{Transaction: table.Transaction{UTCDate: date, Site: count}}
		partitions[generation.Hours] = append(partitions[generation.Hours], generation.Partition{
			Span:  generation.Span{Start: midnight.Add(23 * time.Hour), End: midnight.Add(24 * time.Hour)},
			Files: []table.File{fileOf(t, n.Store, fmt.Sprintf("hours/utc_date=%s/a", date), table.ServedAds, served)},
		})
	}
	day := table.NetworkDay{Network: 2, Date: table.DateOf(lastOfMay) - 30}
	partitions["shard-1"] = []generation.Partition{{
		Span: generation.Span{Start: day.Date.Midnight(), End: (day.Date + 1).Midnight()}, Date: day.Date, Networks: []int64{2},
		Files: []table.File{fileOf(t, n.Store, fmt.Sprintf("shards/1/date=%s/a", day.Date), table.DeliveryHourly, table.HourlyRow{NetworkDay: day, Site: 1000})},
	}}
	first := &partitions["shard-0"][0]
	day = table.NetworkDay{Network: 1, Date: first.Date}
	first.Files = append(first.Files,
		fileOf(t, n.Store, fmt.Sprintf("shards/0/date=%s/a", day.Date), table.DeliveryHourly, table.HourlyRow{NetworkDay: day, Site: 1}))
	publish(t, n, partitions)
	return n
}

func publish(t *testing.T, n *node.Node, partitions map[generation.Shard][]generation.Partition) {
	var changes []generation.Change
	for shard, own := range partitions {
		key := generation.ManifestKey(shard, "a")
		_, _, err := generation.Revise(t.Context(), n.Store, shard, key, generation.Manifest{Partitions: own})
		require.NoError(t, err)
		changes = append(changes, generation.Change{Shard: shard, To: key})
	}
	require.NoError(t, generation.Switch(t.Context(), n.Store, changes))
}

func open(t *testing.T, n *node.Node, only querylog.Query) *query.Session {
	session, err := query.OpenWith(t.Context(), n, query.Options{Query: only})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return session
}

func printed(t *testing.T, session *query.Session, sql string) (string, error) {
	var out strings.Builder
	err := session.Print(t.Context(), &out, printer.CSV, sql)
	return out.String(), err
}

// filesShown counts the files of days and hours that a session has given to DuckDB.
func filesShown(t *testing.T, session *query.Session) (count int) {
	for _, name := range []table.Name{table.Delivery, table.DeliveryHourly, table.Inventory, table.ServedAds} {
		var own int
		if err := session.Each(t.Context(), fmt.Sprintf("SELECT len(files.%s())", name), nil, []any{&own}, func() { count += own }); err != nil {
			require.ErrorContains(t, err, "does not exist")
		}
	}
	return count
}

func TestAQueryGetsOnlyItsOwnFilesAndTheSameAnswer(t *testing.T) {
	const (
		days, everything = 7, 23
		hourly           = "SELECT sum(site_id) FROM delivery_hourly "
		sum              = "SELECT sum(site_id) FROM delivery "
		joined           = "SELECT sum(d.site_id), sum(i.requests), count(*) FROM delivery d "
	)
	n := loadedNode(t)
	whole := open(t, n, querylog.Query{})
	for sql, files := range map[string]int{
		"SELECT 1": 0,
		"WITH few AS (FROM range(3)) SELECT count(*) FROM few": 0,
		"FROM names.networks": 0,
		"DESCRIBE served_ads": 0,
		"SHOW ALL TABLES":     0,

		"FROM Delivery WHERE DATE = '2025-06-01'":                                  1,
		"SUMMARIZE SELECT site_id FROM delivery WHERE date = '2025-06-01'":         1,
		"FROM served_ads WHERE utc_date = DATE '2025-05-31' AND site_id > 0":       1,
		"FROM delivery WHERE date = '2025-07-01'":                                  0,
		sum + "WHERE delivery.date BETWEEN '2025-05-31' AND '2025-06-02'":          3,
		sum + "WHERE date IN ('2025-05-29', '2025-06-03') OR date = '2025-06-01'":  3,
		sum + "WHERE NOT date < '2025-06-02' AND (date <> '2025-06-03' AND true)":  2,
		sum + "WHERE date > TIMESTAMP '2025-06-01 00:00:01' AND year(date) = 2025": 2,
		sum + "WHERE date_trunc('month', date) = '2025-05-01'":                     3,
		sum + "WHERE extract(month FROM date) = 5 AND date < '2026-01-01'":         3,
		sum + "WHERE date - (DATE '2025-06-01' - 1) = 3 - (2 - 1) * -(-2)":         1,
		sum + "WHERE date >= current_date - INTERVAL 7 DAY":                        1,
		"SELECT date + 1 AS date FROM delivery WHERE date = '2025-06-01'":          1,

		sum + "WHERE date = '2025-05-29' UNION ALL " + sum + "WHERE date = '2025-06-03' ORDER BY 1":                   2,
		"WITH a AS (FROM inventory WHERE date = '2025-06-01') SELECT sum(b.requests) FROM a, a b":                     1,
		joined + "JOIN inventory i USING (network_id) WHERE d.date = '2025-06-01' AND i.date = '2025-06-02'":          4,
		"SELECT n.name FROM delivery d LEFT JOIN names.networks n ON n.id = d.network_id WHERE d.date = '2025-06-01'": 1,

		hourly + "WHERE network_id = 2":                                                         1,
		hourly + "h WHERE h.network_id IN (1, 3)":                                               1,
		hourly + "WHERE network_id = 2 AND date > '2025-05-15'":                                 0,
		hourly + "WHERE network_id = 2 UNION ALL " + hourly + "WHERE network_id = 1 ORDER BY 1": 2,

		// What only looks like a limit.
		hourly + "WHERE network_id = 2 OR site_id = 1":                                               2,
		hourly + "WHERE network_id NOT IN (2)":                                                       2,
		hourly + "WHERE network_id IN (2, site_id)":                                                  2,
		hourly + "WHERE network_id = 2 UNION ALL " + hourly + "WHERE date > '2025-05-15' ORDER BY 1": 2,
		sum: days,
		sum + "WHERE date = '2025-06-01' OR site_id = 1":                                                                   days,
		sum + "WHERE date = (SELECT min(date) FROM delivery)":                                                              days,
		sum + "WHERE date > '2025-06-01'::DATE + (random() / 4)::INTEGER":                                                  days,
		sum + "WHERE date = '2025-06-01' AND EXISTS (FROM delivery WHERE site_id = 1)":                                     days,
		"FROM delivery t(a, b, c, date) WHERE date::VARCHAR = '0' ORDER BY c":                                              days,
		"SELECT DATE '2025-06-01' AS current_date, site_id FROM delivery WHERE date = current_date":                        days,
		"SELECT * RENAME (date AS current_date) FROM delivery WHERE date = current_date ORDER BY site_id":                  days,
		`SELECT COLUMNS('^(date)$') AS "current_\1" FROM delivery WHERE date = current_date ORDER BY 1`:                    days,
		"FROM (SELECT date, sum(site_id) OVER (ORDER BY date) FROM delivery) WHERE date = '2025-06-01'":                    days,
		"WITH delivery AS (SELECT date + 1 AS date, site_id FROM delivery) FROM delivery WHERE date = '2025-06-01'":        days,
		"SELECT (SELECT sum(site_id) FROM delivery WHERE d.date = '2025-06-01') FROM (SELECT DATE '2025-06-01' AS date) d": days,
		"SELECT (SELECT sum(site_id) FROM served_ads WHERE date = '2025-06-01') FROM (SELECT DATE '2025-06-01' AS date)":   days,
		sum + "WHERE date = '2025-06-01' USING SAMPLE 100 ROWS":                                                            days,
		joined + "JOIN inventory i USING (network_id) WHERE d.date = '2025-06-01'":                                         2 * days,
		joined + "LEFT JOIN inventory i ON i.date = d.date + 1 WHERE d.date < '2025-06-01' AND i.date IS NULL":             2 * days,
		joined + "FULL JOIN inventory i ON i.date = d.date + 1 WHERE d.date IS NULL AND i.date < '2025-06-01'":             2 * days,
		joined + "ASOF JOIN inventory i ON i.date < d.date WHERE d.date = '2025-06-01' AND i.date = '2025-05-29'":          2 * days,
		"SELECT count(*) FROM forecast_scores":                                                                             days + 2,

		"SELECT sum(site_id) FROM query('FROM deli' || 'very') WHERE date = '2025-06-01'": everything,
		"SELECT sum(site_id) FROM memory.main.delivery":                                   everything,
		"SELECT len(files.served_ads())":                                                  everything,
		"SELECT count(*) FROM information_schema.tables":                                  everything,
		"WITH duckdb_views AS (FROM duckdb_views) SELECT count(*) FROM duckdb_views":      everything,
	} {
		t.Run(sql, func(t *testing.T) {
			want, err := printed(t, whole, sql)
			require.NoError(t, err)
			narrow := open(t, n, querylog.Query{Text: sql})
			got, err := printed(t, narrow, sql)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			assert.Equal(t, files, filesShown(t, narrow))
		})
	}
}

func TestEveryViewStandsWithOnlyThoseThatItBuildsOn(t *testing.T) {
	n := emptyNode(t)
	views, err := query.All(t.Context(), open(t, n, querylog.Query{}), func(name *string) []any { return []any{name} },
		"SELECT replace(schema_name || '.', 'main.', '') || view_name FROM duckdb_views")
	require.NoError(t, err)
	require.Contains(t, views, "forecasts.lines")
	for _, view := range views {
		_, err := printed(t, open(t, n, querylog.Query{Text: "FROM " + view}), "FROM "+view)
		assert.NoError(t, err, view)
	}
}

func TestAWrongQueryIsRefusedInTheSameWords(t *testing.T) {
	n := loadedNode(t)
	whole := open(t, n, querylog.Query{})
	outside := filepath.Join(t.TempDir(), "outside.txt")
	require.NoError(t, os.WriteFile(outside, nil, 0o600))
	for _, sql := range []string{
		"FROM delivry", "SELEKT 1", "DROP VIEW delivery", "SELECT 1; SELECT 2", "FROM delivery WHERE date = 'soon'", "SELECT nope FROM inventory",
		"FROM read_text(" + query.Literal(outside) + ")", "SET enable_external_access = true",
	} {
		_, want := printed(t, whole, sql)
		require.Error(t, want, sql)
		_, got := printed(t, open(t, n, querylog.Query{Text: sql}), sql)
		assert.EqualError(t, got, want.Error())
	}
}

func TestAnExportGetsOnlyTheFilesOfItsInterval(t *testing.T) {
	q := querylog.Query{Text: "SELECT sum(requests) AS n FROM inventory WHERE date >= $start::DATE AND date < $end", Start: lastOfMay, End: lastOfMay.AddDate(0, 0, 2)}
	session := open(t, loadedNode(t), q)
	e, err := session.Export(t.Context(), q.Text, q.Start, q.End)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, e.WriteCSV(t.Context(), &out))
	assert.Equal(t, "n\n12\n", out.String())
	assert.Equal(t, 2, filesShown(t, session))
}

func TestAQueryReadsOnlyThePagesOfItsDates(t *testing.T) {
	n := loadedNode(t)
	for _, shard := range []generation.Shard{"shard-0", generation.Hours} {
		head, err := generation.ReadHead(t.Context(), n.Store, generation.ManifestKey(shard, "a"))
		require.NoError(t, err)
		require.NoError(t, n.Store.Delete(t.Context(), head.Pages[0].Key)) // May's
	}
	const sql = "SELECT site_id FROM delivery WHERE date = '2025-06-03' UNION ALL SELECT site_id FROM served_ads WHERE utc_date = '2025-06-03'"
	got, err := printed(t, open(t, n, querylog.Query{Text: sql}), sql)
	require.NoError(t, err)
	assert.Equal(t, "site_id\n32\n32\n", got)

	_, err = query.OpenWith(t.Context(), n, query.Options{Query: querylog.Query{Text: "FROM delivery WHERE date = '2025-06-01'"}})
	assert.ErrorContains(t, err, "restore it", "a day that starts in May by UTC")
}
