package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
)

func TestExportThenImportChangesNothing(t *testing.T) {
	ids := []string{
		"a", "A", " a", " a ", "a\nb", "a\r\nb", "a\rb", `"a"`, "=1+1", "'=1+1", "''=1+1", "-a", "\ta", " ", "7", "007", "é", "e\u0301",
		"0a6e3f52-7c1d-4b8e-9f00-123456789abc", "0A6E3F52-7C1D-4B8E-9F00-123456789ABC", strings.Repeat(`"`, 64<<10),
	}
	rows := []cells{
		request, with(wholeStamp, cells{"video_id": "", "price": "1.234", "invalid": "true", "viewer_hash": "00000000000000e1"}),
		with(request, cells{"time": "1970-01-01T00:00:00Z", "request_time": "9999-12-31T23:59:59.999Z"}),
		with(request, cells{"region": "=WA", "key_values": "kv.kv.a=%FF%00%3B&b=+%22,é&b=%26", "max_ads": "50", "max_duration": "1.234"}),
	}
	for _, id := range ids {
		rows = append(rows, cells{"transaction_id": id, "viewer_id": id})
	}
	old := newHome(t, smallCatalog)
	old.mustImport(logOf(rows...))
	var stored []string
	for _, r := range old.records() {
		stored = append(stored, r.Transaction.String())
	}
	require.Subset(t, stored, ids)

	text := old.export(Dates{})
	assert.NotContains(t, text, ",=1+1")
	fresh := newHome(t, map[string]string{"networks": smallCatalog["networks"]})
	fresh.mustImport(text)
	assert.Equal(t, old.records(), fresh.records())
	assert.Equal(t, text, fresh.export(Dates{}))
}

func TestRevisionsKeepTheirOrderAcrossHomes(t *testing.T) {
	old := newHome(t, smallCatalog)
	old.mustImport(logOf(cells{}))
	old.loadTable("line_items", lineItems("99"))
	old.mustImport(logOf(cells{}))

	fresh := newHome(t, smallCatalog)
	fresh.mustImport(old.export(Dates{}))
	fresh.mustImport(logOf(cells{"catalog_revision": "1"})) // not its own: the row is stamped now
	records := fresh.records()
	require.Len(t, records, 3)
	assert.Equal(t, old.records(), records[:2])
	assert.Equal(t, "99", records[1].Ad.Price.String())
	assert.Less(t, records[0].Context.Revision, records[1].Context.Revision)
	assert.Less(t, records[1].Context.Revision, records[2].Context.Revision)
}

func threeDays(t *testing.T) *home {
	h := newHome(t, smallCatalog)
	h.mustImport(logOf(
		cells{"transaction_id": "#1", "request_time": "2026-06-01T23:59:59.999Z"},
		cells{"transaction_id": "#2", "request_time": "2026-06-02T00:00:00Z"},
		cells{"transaction_id": "#3", "request_time": "2026-06-02T23:59:59.999Z"},
		cells{"transaction_id": "#4", "request_time": "2026-06-03T00:00:00Z"},
	))
	return h
}

func exportedIDs(text string) (ids string) {
	for _, after := range strings.Split(text, "#")[1:] {
		ids += after[:1]
	}
	return ids
}

func TestExportByDate(t *testing.T) {
	h, second := threeDays(t), time.Date(2026, 6, 2, 0, 0, 0, 0, time.UTC)
	for want, dates := range map[string]Dates{"1234": {}, "234": {From: second}, "123": {To: second}, "23": {second, second}} {
		assert.Equal(t, want, exportedIDs(h.export(dates)))
	}
}

func TestExportGoesOnPastDamage(t *testing.T) {
	h := threeDays(t)
	arrival, err := journal.Entry(t.Context(), h.Store, 1)
	require.NoError(t, err)
	key := arrival.Segments[1].Key
	path := filepath.Join(string(h.Store.(store.Folder)), key)
	segment := []byte(readFile(t, path))
	segment[len(segment)/2] ^= 1
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.WriteFile(path, segment, 0o600))

	text, gaps := h.exportWithGaps(Dates{})
	require.Len(t, gaps.Damage, 1)
	assert.Equal(t, key, gaps.Damage[0].Segment.Key)
	assert.Equal(t, "134", exportedIDs(text))
}
