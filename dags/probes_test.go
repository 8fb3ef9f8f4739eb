package dags_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/spool"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/probe"
	"example.com/sprocket/warehouse/arrivals"
)

func TestWhatADeadServerWroteIsHeldAgainstTheJournal(t *testing.T) {
	for name, c := range map[string]struct {
		befalls func(t *testing.T, file string, ship func())
		want    []string
	}{
		"a neighbour ships it": {befalls: func(*testing.T, string, func()) {}},
		"it is shipped twice": {befalls: func(t *testing.T, file string, ship func()) {
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			ship()
			require.NoError(t, os.WriteFile(file, content, 0o600))
		}},
		"it is deleted": {want: []string{"logs-missing"}, befalls: func(t *testing.T, file string, _ func()) {
			require.NoError(t, os.Remove(file))
		}},
		"it is damaged, and shipped twice": {want: []string{"logs-missing"}, befalls: func(t *testing.T, file string, ship func()) {
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			content[len(content)-1]++
			require.NoError(t, os.WriteFile(file, content, 0o600))
			ship()
			require.NoError(t, os.WriteFile(file, content, 0o600))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, dir, files, now := t.Context(), t.TempDir(), store.Folder(t.TempDir()), time.Now()
			index, err := arrivals.OpenHome(ctx, config.Default(config.Home(t.TempDir())), files)
			require.NoError(t, err)
			defer index.Close()
			kinds := func(at time.Time) (kinds []string) {
				require.NoError(t, probe.Discharge(ctx, files, index))
				findings, err := probe.CheckLogs(ctx, files, index, at)
				require.NoError(t, err)
				for _, f := range findings {
					kinds = append(kinds, f.Kind)
				}
				return kinds
			}

			log, err := spool.Open(ctx, dir)
			require.NoError(t, err)
			for _, id := range []string{"a", "b"} {
				at := adlog.Millis(now.UnixMilli())
				record := adlog.Record{Transaction: []byte(id), Context: adlog.Context{RequestTime: at, Site: 1}, Time: at}
				require.NoError(t, log.Append(record.AppendRow(nil)))
			}
			account, accounts := fleet.Account{Server: "a@b~c", Until: now, Overdue: now.Add(time.Minute)}, fleet.NewAccounts(files)
			account.Run, account.Written = log.Written()
			require.NoError(t, log.Sign())
			require.NoError(t, accounts.PostAccount(ctx, account))
			require.NoError(t, log.Close())
			assert.Empty(t, kinds(now))
			assert.Equal(t, []string{"logs-stranded"}, kinds(now.Add(time.Hour)))

			shipper := spool.Shipper{Store: files, Check: func(context.Context) error { return nil }, Log: slog.New(slog.DiscardHandler)}
			ship := func() { require.NoError(t, shipper.Adopt(ctx, dir, "a")) }
			left, err := filepath.Glob(filepath.Join(dir, "*.spool"))
			require.NoError(t, err)
			c.befalls(t, left[0], ship)
			ship()
			assert.Equal(t, c.want, kinds(now.Add(time.Hour)))
			kept, err := accounts.All(ctx)
			require.NoError(t, err)
			assert.Len(t, kept, len(c.want), "an account stays only while something is missing")
		})
	}
}

// arrive files a request in each of some hours, and a probe's in the last, as one file of a server's run.
func arrive(t *testing.T, files store.Store, file string, first adlog.Hour, hours int) journal.Arrival {
	batch := journal.NewMemoryBatch()
	customers, probes := batch.NewWriter(), batch.Probes().NewWriter()
	var record adlog.Record
	for i := range adlog.Hour(hours) {
		at := (first + i).Start()
		record = adlog.Record{Transaction: []byte(file), Context: adlog.Context{RequestTime: at, Site: 1}, Time: at}
		require.NoError(t, customers.Add(&record))
	}
	record.Context.Site = ad.Probe
	require.NoError(t, errors.Join(probes.Add(&record), customers.Flush(), probes.Flush()))
	source := journal.Source{Kind: journal.Server, Name: "a", Spooled: []journal.Spooled{{Name: file, Run: "RUN", Entries: int64(hours) + 1}}}
	arrival, err := batch.Commit(t.Context(), files, source)
	require.NoError(t, err)
	return arrival
}

func TestRunsAndProbesAreIndexedInBothDatabases(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, state sqldb.Source) {
		ctx, files, hour := t.Context(), store.Folder(t.TempDir()), adlog.HourOf(time.Now())
		index, err := arrivals.Open(ctx, state, files)
		require.NoError(t, err)
		defer index.Close()
		arrive(t, files, "old", hour-30, 2)
		require.NoError(t, index.Sync(ctx))
		first := arrive(t, files, "twice", hour, 1)
		require.NoError(t, index.Sync(ctx))
		second := arrive(t, files, "twice", hour, 1)
		require.NoError(t, index.Sync(ctx))

		for run, want := range map[string]int64{"RUN": 5, "OTHER": 0} {
			arrived, err := index.Arrived(ctx, run)
			require.NoError(t, err)
			assert.Equal(t, want, arrived, run)
		}
		probes, err := index.Probes(ctx)
		require.NoError(t, err)
		assert.Equal(t, map[adlog.Hour][]journal.Segment{hour: append(first.Probes, second.Probes...)}, probes)
	})
}

func TestThePatrolFindsALostFileOfAnyHourUntilItIsBack(t *testing.T) {
	ctx, files := t.Context(), store.Folder(t.TempDir())
	index, err := arrivals.OpenHome(ctx, config.Default(config.Home(t.TempDir())), files)
	require.NoError(t, err)
	defer index.Close()
	patrol := func() (said string) {
		require.NoError(t, probe.Patrol(ctx, files, index))
		history, err := probe.Read(ctx, files)
		require.NoError(t, err)
		for _, f := range history.Findings() {
			said += f.Message
		}
		return said
	}
	segments := arrive(t, files, "file", adlog.HourOf(time.Now())-50, 50).Segments
	oldest, latest := segments[0], segments[49]
	content, err := store.Get(ctx, files, oldest.Key)
	require.NoError(t, err)
	require.NoError(t, files.Delete(ctx, oldest.Key))

	assert.Empty(t, patrol(), "which has yet to go back so far")
	assert.Contains(t, patrol(), oldest.Key)
	assert.Contains(t, patrol(), oldest.Key, "though it has begun another round")
	require.NoError(t, store.Put(ctx, files, oldest.Key, content))
	assert.Empty(t, patrol())

	seen, err := index.Position(ctx)
	require.NoError(t, err)
	moved, err := index.Segments(ctx, latest.Hour)
	require.NoError(t, err)
	require.NoError(t, journal.Replace(ctx, files, [][]journal.Segment{moved}, seen, nil))
	require.NoError(t, files.Delete(ctx, latest.Key))
	lost, err := index.Lost(ctx, latest.Hour)
	require.NoError(t, err)
	assert.Empty(t, lost, "a file that was moved since the index last looked is not lost")
}

func TestAnAccountClosesThoughItsServersClockWasAhead(t *testing.T) {
	ctx, files := t.Context(), store.Folder(t.TempDir())
	key := fmt.Sprint("fleet/logs/a@b~c.", time.Now().Add(time.Hour).UnixMicro())
	require.NoError(t, store.Put(ctx, files, key, []byte(`{"version": 1, "run": "RUN"}`)))
	require.NoError(t, fleet.NewAccounts(files).Close(ctx, []string{"RUN"}))
	holding, err := fleet.NewAccounts(files).Holding(ctx, time.Now())
	require.NoError(t, err)
	assert.Empty(t, holding)
}
