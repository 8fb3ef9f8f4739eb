package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRejectsOfUnlikeFilesAreMendedAndImported(t *testing.T) {
	logs := []string{
		logOf(cells{}, cells{"line_item_id": "6", "transaction_id": "'=a", "viewer_id": " ann"}, cells{"line_item_id": "6", "transaction_id": "=a"}),
		"Slot;Event;Time;Request Time;Transaction ID;Site Key;Video Key;Position;Line Item ID;Creative ID;Price;Note\r\n" +
			"preroll;click;2026-06-01 12:00Z;2026-06-01 12:00Z;\"b\r\nc\";portal;pilot;1;6;60;1,250;x\r\n",
	}
	h := newHome(t, smallCatalog)
	rejects := filepath.Join(t.TempDir(), "rejects.csv")
	h.Rejects = rejects
	assert.EqualValues(t, 2, h.mustImport(logs[0]).Faults.Rows)
	assert.EqualValues(t, 1, h.mustImport(logs[1]).Faults.Rows)
	require.Len(t, h.records(), 1)
	assert.Contains(t, readFile(t, rejects), "\nlog.csv,3,\"line_item_id: no agreement among")

	h.loadTable("agreements", "id,owner_id,distributor_id,seller_id,owner_share,distributor_share\n3,1,2,3,40,40\n")
	h.Rejects = ""
	h.mustImport(readFile(t, rejects))
	for _, log := range logs {
		h.mustImport(log)
	}
	records := h.records()
	require.Len(t, records, 1+3+4)
	assert.Equal(t, records[5:], records[1:4], "the rejects give what their files now do")
}

func TestRejectsStayRefusedUntilMended(t *testing.T) {
	const row = "preroll;click;2026-06-01 12:00Z;2026-06-01 12:00Z;20;1;5;50;"
	h := newHome(t, smallCatalog)
	rejects := filepath.Join(t.TempDir(), "rejects.csv")
	h.Rejects = rejects
	h.mustImport("slot;event;time;request_time;site_id;position;line_item_id;creative_id;transaction_id;price\n" +
		row + "a;1.250\n" + row + "b ;1\n" + row + "c;1;2\n" + row + "caf\xe9;1\n")
	text := readFile(t, rejects)
	assert.Contains(t, text, row+"c;1;2")

	h.Rejects = ""
	result, _ := h.try(text)
	assert.EqualValues(t, 4, result.Faults.Rows)
	result, _ = h.try(strings.NewReplacer("1.250?", "1250", "caf\xe9", "café").Replace(text))
	assert.EqualValues(t, 2, result.Faults.Rows)
}

func TestNothingIsImportedUnlessItsRejectsAreKept(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.Rejects = filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(h.Rejects, []byte("precious\n"), 0o600))
	_, err := h.try(logOf(cells{}, cells{"site_id": "9"}))
	require.ErrorContains(t, err, "is not a file of rejects")
	assert.Equal(t, "precious\n", readFile(t, h.Rejects))
	assert.Empty(t, h.records())
}

func TestAnUnreadableFileIsRefusedDespiteRejects(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.Rejects = filepath.Join(t.TempDir(), "rejects.csv")
	for want, end := range map[string]string{
		"line 4: a quote opens a cell":   "\"never closed\n",
		"line 4: this is another header": strings.NewReplacer("site_id", "video_id", "video_id", "site_id").Replace(logOf(cells{})),
	} {
		_, err := h.try(logOf(cells{}, cells{"site_id": "9"}) + end)
		require.ErrorContains(t, err, want)
	}
	assert.NoFileExists(t, h.Rejects)
	assert.Empty(t, h.records())
}
