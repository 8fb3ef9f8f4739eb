package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/fixtures/minio"
	"example.com/sprocket/internal/config"
)

// Replaced files are garbage at once, so that a backup which pinned nothing would lose some.
const restless = "warehouse: {keep_superseded: 0s}\nserve: {ship_every: 200ms}\n"

func TestABackupOfABusyHomeIsRestoredWhole(t *testing.T) {
	t.Run("SQLite and folders", func(t *testing.T) {
		backUpWhileBusy(newPublisherWith(t, restless), nil, t.TempDir())
	})
	t.Run("MySQL and S3", func(t *testing.T) {
		bucket, database := minio.Start(t), mariadb.DSN(t)
		s3 := bucket.Settings("")
		settings := fmt.Sprintf("%s%s\ncatalog: {mysql: '%s'}\nstate: {mysql: '%[3]s'}\n", restless, bucket.YAML("live"), database)
		credentials := []string{"AWS_ACCESS_KEY_ID=" + s3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3.SecretKey}
		backUpWhileBusy(newPublisherWith(t, settings), credentials, "s3://"+s3.Bucket+"/backups", "--endpoint", s3.Endpoint)
	})
}

func TestARestoredHomeCountsItsLastBeaconsWithoutAServer(t *testing.T) {
	p, place := newPublisherWith(t, "serve: {ship_every: 10m}\n"), t.TempDir()
	p.add(oneLine())
	server := p.listen(p.command("up", "--console", "127.0.0.1:0"))
	p.get(p.oneAd(server.url + adTag).Impression)
	p.must("backup", "--to", place)
	server.stop()

	p.home = config.Home(t.TempDir())
	p.must("restore", "--from", place)
	p.backfill()
	assert.Equal(t, []string{"1"}, p.selects("SELECT sum(impressions) FROM delivery"))
	status, _ := p.command("status").Output() // it fails for any alert that matters
	assert.Contains(t, string(status), "scheduler was stopped")
}

// importImpression logs one on a past day, under a number of its own.
func (p publisher) importImpression(date string, number int64) {
	path := filepath.Join(p.TempDir(), "log.csv")
	require.NoError(p, os.WriteFile(path, fmt.Appendf(nil, "time,event,transaction_id,request_time,position,site_id,video_id,line_item_id,creative_id,slot\n"+
		"%sT12:00:01Z,impression,t%d,%[1]sT12:00:00Z,1,1,1,1,1,preroll\n", date, number), 0o600))
	p.must("logs", "import", path)
}

// impressions returns those that were imported and those that were served, having checked that the tables agree.
func (p publisher) impressions() (counts [2]int64) {
	agreed := p.selects(`FROM (SELECT date > '2026-07-01', sum(impressions) FROM delivery GROUP BY 1
		UNION SELECT request_time > '2026-07-01', sum(impression::INT) FROM served_ads GROUP BY 1) ORDER BY 1`)
	require.LessOrEqual(p, len(agreed), 2)
	for i, row := range agreed {
		later, count, _ := strings.Cut(row, ",")
		require.Equal(p, strconv.FormatBool(i == 1), later, agreed)
		counts[i], _ = strconv.ParseInt(count, 10, 64)
	}
	return counts
}

// holdings is what a restored home must have in common with an original at rest.
func (p publisher) holdings() map[string]string {
	held := map[string]string{
		"statement": p.must("statement", "show", "--month", "2026-05"),
		"users":     p.must("users", "list"),
	}
	var digests []string
	for _, table := range []string{"ad_requests", "served_ads", "ledger", "delivery", "delivery_hourly", "inventory", "names.line_items"} {
		digests = append(digests, "(SELECT sum(hash(t)) FROM "+table+" t) AS \""+table+"\"")
	}
	held["tables"] = p.must("sql", "--format", "json", "SELECT "+strings.Join(digests, ", "))
	dir := filepath.Join(p.TempDir(), "catalog")
	p.must("catalog", "export", dir)
	files, err := os.ReadDir(dir)
	require.NoError(p, err)
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(dir, file.Name()))
		require.NoError(p, err)
		held[file.Name()] = string(text)
	}
	return held
}

func backUpWhileBusy(p publisher, credentials []string, place ...string) {
	backfill := []string{"backfill", "--from", "2026-05-01", "--to", "2026-06-02"}
	p.add(oneLine())
	p.must("users", "add", "ann", "--role", "operator")
	p.importImpression("2026-05-20", 0)
	p.must(backfill...)
	p.must("statement", "close", "--month", "2026-05")
	statement := p.must("statement", "show", "--month", "2026-05")
	server := p.listen(p.command("up", "--console", "127.0.0.1:0"))

	var done [2]atomic.Int64 // imports and beacons
	done[0].Store(1)
	var busy sync.WaitGroup
	var stopped atomic.Bool
	rest := func() { stopped.Store(true); busy.Wait() }
	defer rest()
	for _, work := range []func(){
		func() { p.importImpression("2026-06-01", done[0].Load()+1); done[0].Add(1); p.must(backfill...) },
		func() { p.get(p.oneAd(server.url + adTag).Impression); done[1].Add(1); time.Sleep(glance) },
		func() { p.must("run", "housekeeping", "--force") },
	} {
		busy.Go(func() {
			for !stopped.Load() {
				work()
			}
		})
	}
	p.until(func() bool { return done[0].Load() > 2 && done[1].Load() > 0 })
	least := [2]int64{done[0].Load(), done[1].Load()}
	p.must(append([]string{"backup", "--to"}, place...)...)
	most := [2]int64{done[0].Load() + 1, done[1].Load() + 1} // one of each may be under way
	rest()
	underWay := p.oneAd(server.url + adTag).Impression
	server.stop()
	p.must(backfill...)
	p.backfill()
	p.must(append([]string{"backup", "--to"}, place...)...)

	restore := func(number int) publisher {
		restored := p
		restored.home = config.Home(p.TempDir())
		cmd := restored.command(append([]string{"restore", "--backup", strconv.Itoa(number), "--from"}, place...)...)
		cmd.Env = append(cmd.Environ(), credentials...)
		out, err := cmd.CombinedOutput()
		require.NoError(p, err, "%s", out)
		return restored
	}
	original := p.holdings()
	assert.Equal(p, original, restore(2).holdings())

	restored := restore(1)
	assert.Equal(p, statement, restored.must("statement", "show", "--month", "2026-05"))
	restored.impressions() // as they were loaded then
	server = restored.serve()
	restored.get(server.at(underWay))
	restored.get(restored.oneAd(server.url + adTag).Impression)
	server.stop()
	restored.must(backfill...)
	restored.backfill()
	got := restored.impressions()
	got[1] -= 2
	for kind := range got {
		assert.GreaterOrEqual(p, got[kind], least[kind])
		assert.LessOrEqual(p, got[kind], most[kind])
	}

	restored.must("users", "add", "bob", "--role", "operator")
	p.backfill()
	assert.Equal(p, original, p.holdings(), "a restored home shares nothing with the original")
}
