package dags_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
)

// fullDisk refuses the writes to files for which full says so.
type fullDisk struct {
	store.Store
	full func(key string) bool
}

func (d fullDisk) Create(ctx context.Context, key string) (store.Writer, error) {
	w, err := d.Store.Create(ctx, key)
	if err == nil && d.full(key) {
		w = fullWriter{w}
	}
	return w, err
}

type fullWriter struct{ store.Writer }

func (fullWriter) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

// lateAd has a part for each of the three networks, which are in three shards.
const lateAd = logHeader + "2026-06-01T10:00:01Z,impression,late,2026-06-01T10:00:00Z,1,1,1,3,138000000030,preroll,US,\n"

const impressionsByNetwork = `SELECT network_id, sum(impressions) FROM delivery GROUP BY ALL ORDER BY ALL`

func TestADiskThatFillsAtAnyMomentLeavesTheLastGeneration(t *testing.T) {
	h := loadedExample(t)
	h.config.Warehouse.TaskMemory = 4000
	h.backfill()
	before := h.content(allTables...)
	for room := int64(0); ; room += 1 + room/8 {
		h.importLogs(h.write("late.csv", strings.Replace(lateAd, "late", fmt.Sprint("late-", room), 1)))
		var created atomic.Int64
		h.files = fullDisk{h.folder(), func(string) bool { return created.Add(1) > room }}
		report, err := h.try(firstDate, lastDate)
		require.NoError(t, err)
		if len(report.Failures) == 0 {
			require.Greater(t, room, int64(10))
			assert.NotEqual(t, before, h.content(allTables...))
			return
		}
		assert.ErrorIs(t, report.Failures[0], syscall.ENOSPC)
		require.Equal(t, before, h.content(allTables...), "with room for %d files", room)

		h.files = h.folder()
		h.backfill()
		after := h.content(allTables...)
		require.NotEqual(t, before, after)
		before = after
	}
}

func TestOneShardsFailureStopsNoOther(t *testing.T) {
	for _, failing := range []string{"shards/2/", "manifests/shard-2"} {
		h := loadedExample(t)
		require.Equal(t, []string{"1 248", "2 226", "3 190"}, h.rows(impressionsByNetwork))
		h.importLogs(h.write("late.csv", lateAd))
		h.files = fullDisk{h.folder(), func(key string) bool { return strings.Contains(key, failing) }}
		report, err := h.try(firstDate, lastDate)
		require.NoError(t, err)
		assert.Len(t, report.Failures, 1)
		assert.Equal(t, []string{"1 249", "2 226", "3 191"}, h.rows(impressionsByNetwork))

		h.files = h.folder()
		h.backfill()
		assert.Equal(t, []string{"1 249", "2 227", "3 191"}, h.rows(impressionsByNetwork))
	}
}

func TestShardsThatNetworksMoveBetweenSwitchTogether(t *testing.T) {
	for _, failing := range []string{"shards/0/", "manifests/shard-0", "manifests/shard-2"} {
		h := loadedExample(t)
		before := h.content(allTables...)
		require.NoError(t, h.shards().Move(t.Context(), 2, 0))
		h.files = fullDisk{h.folder(), func(key string) bool { return strings.Contains(key, failing) }}
		report, err := h.try(firstDate, lastDate)
		require.NoError(t, err)
		assert.NotEmpty(t, report.Failures)
		assert.Equal(t, before, h.content(allTables...))

		h.files = h.folder()
		h.backfill()
		assert.Equal(t, before, h.content(allTables...))
	}
}

func (h *home) flipByte(key string, at int) {
	data, err := os.ReadFile(h.folder().Path(key))
	require.NoError(h, err)
	data[at] ^= 0xff
	require.NoError(h, os.WriteFile(h.folder().Path(key), data, 0o666))
}

func TestAFileThatChangesBeforeItsLoadIsNotSwitchedTo(t *testing.T) {
	h := newHome(t, exampleCatalog)
	h.importLogs(exampleLog)
	h.files = fullDisk{h.folder(), func(key string) bool { return strings.Contains(key, "manifests/") }}
	_, err := h.try(firstDate, lastDate)
	require.NoError(t, err)
	h.flipByte(h.stored("warehouse/shards/2")[0], 40)

	h.files = h.folder()
	report, err := h.try(firstDate, lastDate)
	require.NoError(t, err)
	require.Len(t, report.Failures, 1)
	assert.ErrorContains(t, report.Failures[0], "has changed since it was written")
	assert.Equal(t, []string{"1 248", "3 190"}, h.rows(impressionsByNetwork))
}

func TestADamagedBlockCostsOnlyItself(t *testing.T) {
	h := newHome(t, exampleCatalog)
	const records, inFirstBlock = 150_000, 128 << 10
	var log strings.Builder
	for i := range records {
		log.WriteString(record("10:00:01", "impression", fmt.Sprint(i), "10:00:00", "US", ""))
	}
	path := h.write("log.csv", logHeader+log.String())
	h.importLogs(path)
	segment := h.stored("logs/2026-06-01")[0]
	h.flipByte(segment, 100)

	report := h.backfill()
	require.Len(t, report.Warnings, 1)
	assert.True(t, report.Warnings[0].New)
	var damaged, lost int
	_, err := fmt.Sscanf(report.Warnings[0].Text, segment+": %d damaged bytes at offset 0 (checksum mismatch); %d of", &damaged, &lost)
	require.NoError(t, err, report.Warnings[0].Text)
	assert.LessOrEqual(t, lost, inFirstBlock)
	assert.Equal(t, []string{fmt.Sprint(records-lost, records-lost, damaged)},
		h.rows(`SELECT (SELECT sum(impressions) FROM delivery), records, damaged_bytes FROM ledger`))

	again := h.backfill()
	require.Len(t, again.Warnings, 1, "it is told on every run")
	assert.False(t, again.Warnings[0].New)

	h.importLogs(path)
	h.backfill()
	assert.Equal(t, []string{fmt.Sprint(records)}, h.rows(`SELECT sum(impressions) FROM delivery`))
}

func TestAMissingSegmentFailsItsHourAndChangesNothing(t *testing.T) {
	h := loadedExample(t)
	before := h.content(allTables...)
	segment := h.stored("logs/2026-06-01/10")[0]
	require.NoError(t, os.Remove(h.folder().Path(segment)))
	h.importLogs(h.write("late.csv", lateAd))
	report, err := h.try(firstDate, lastDate)
	require.NoError(t, err)
	require.Len(t, report.Failures, 1)
	assert.ErrorContains(t, report.Failures[0], segment)
	assert.Equal(t, before, h.content(allTables...))
}

func TestDataIsClosedToOtherUsersEvenInAnOpenHome(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	home := loadedExample(t).config.Home
	for _, path := range []string{home.Catalog(), home.Catalog() + "-wal", home.State(), home.Store(), home.Temp()} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o007, path)
	}
}

func TestLostLogsAreNotTakenOutOfTheTablesUnasked(t *testing.T) {
	for _, lost := range []string{"logs", "logs/journal/000000/0000000002.json"} {
		h := loadedExample(t)
		h.importLogs(h.write("late.csv", lateAd))
		h.backfill()
		before := h.content(allTables...)
		require.NoError(t, os.RemoveAll(h.folder().Path(lost)))
		_, err := h.try(firstDate, lastDate)
		assert.ErrorContains(t, err, "entry 2 has been counted, but is now missing")
		assert.Equal(t, before, h.content(allTables...))

		require.NoError(t, os.Remove(h.config.Home.State()))
		h.backfill()
		assert.NotEqual(t, before, h.content(allTables...))
	}
}
