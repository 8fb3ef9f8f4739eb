package ingest

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
)

// smallCatalog has network 1 lend video 10 to network 2's site 20, on terms
// that change at midnight in New York.
var smallCatalog = map[string]string{
	"networks": "id,name,timezone\n1,Owner,America/New_York\n2,Distributor,\n3,Reseller,\n",
	"sites":    "id,network_id,key,name\n20,2,portal,Portal\n",
	"videos":   "id,network_id,key,title\n10,1,pilot,Pilot\n",
	"agreements": "id,owner_id,distributor_id,seller_id,owner_share,distributor_share,start,end\n" +
		"1,1,2,2,50,30,2026-06-01,2026-06-01\n2,1,2,2,60,20,2026-06-02,\n",
	"line_items": lineItems("12.5"),
	"creatives":  "id,line_item_id,name,duration\n50,5,Spot,30\n60,6,Spot,30\n",
}

func lineItems(price string) string {
	return "id,network_id,advertiser,name,priority,start,end,price_model,price\n" +
		"5,2,Acme,Cars,price,2026-01-01,2026-12-31,cpm," + price + "\n6,3,Acme,Vans,price,2026-01-01,2026-12-31,cpc,2\n"
}

// home is an importer with a catalog and a store of its own.
type home struct {
	Importer
	t testing.TB
}

func newHome(t testing.TB, tables map[string]string) *home {
	dir := t.TempDir()
	c, err := catalog.Open(t.Context(), sqldb.Source{File: filepath.Join(dir, "catalog.db")})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	h := &home{Importer{Catalog: c, Store: store.Folder(filepath.Join(dir, "store")), TempDir: dir}, t}
	for _, table := range []string{"networks", "sites", "videos", "agreements", "line_items", "creatives"} {
		if text, ok := tables[table]; ok {
			h.loadTable(table, text)
		}
	}
	return h
}

func (h *home) loadTable(table, text string) {
	path := filepath.Join(h.t.TempDir(), table+".csv")
	require.NoError(h.t, os.WriteFile(path, []byte(text), 0o600))
	h.loadCatalog(path)
}

func (h *home) loadCatalog(path string) {
	_, err := h.Catalog.Import(h.t.Context(), path)
	require.NoError(h.t, err)
}

func (h *home) revision() uint32 {
	revision, err := h.Catalog.Revision(h.t.Context())
	require.NoError(h.t, err)
	return revision
}

func (h *home) try(log string) (Result, error) {
	return h.Import(h.t.Context(), strings.NewReader(log), "log.csv")
}

func (h *home) mustImport(log string) Result {
	result, err := h.try(log)
	require.NoError(h.t, err, "%s", result.Faults)
	return result
}

func (h *home) export(dates Dates) string {
	text, gaps := h.exportWithGaps(dates)
	require.Zero(h.t, gaps)
	return text
}

func (h *home) settings() config.Config { return config.Default(config.Home(h.TempDir)) }

func (h *home) exportWithGaps(dates Dates) (string, Gaps) {
	index, err := arrivals.OpenHome(h.t.Context(), h.settings(), h.Store)
	require.NoError(h.t, err)
	defer index.Close()
	var text bytes.Buffer
	gaps, err := Export(h.t.Context(), h.Store, index, dates, &text)
	require.NoError(h.t, err)
	return text.String(), gaps
}

// records returns all that the journal holds.
func (h *home) records() (records []adlog.Record) {
	for arrival, err := range journal.Entries(h.t.Context(), h.Store, 0) {
		require.NoError(h.t, err)
		for _, segment := range arrival.Segments {
			damage, err := journal.Read(h.t.Context(), h.Store, []journal.Segment{segment}, func(block *adlog.Block) error {
				for record := range block.Records() {
					records = append(records, *record)
					records[len(records)-1].Transaction = slices.Clone(record.Transaction)
					records[len(records)-1].Query = slices.Clone(record.Query)
				}
				return nil
			})
			require.NoError(h.t, err)
			require.Empty(h.t, damage)
		}
	}
	return records
}

// cells is a row by its columns' names.
type cells = map[string]string

// logOf returns a log with an impression for each set of changes to a plain one.
func logOf(changes ...cells) string {
	plain := cells{
		"time": "2026-06-01T12:00:01.5Z", "event": "impression", "transaction_id": "t", "request_time": "2026-06-01T12:00:00Z",
		"position": "1", "site_id": "20", "video_id": "10", "line_item_id": "5", "creative_id": "50", "slot": "preroll",
	}
	var header []string
	for _, row := range append([]cells{plain}, changes...) {
		for name := range row {
			header = append(header, name)
		}
	}
	slices.Sort(header)
	rows := [][]string{slices.Compact(header)}
	for _, change := range changes {
		var row []string
		for _, name := range rows[0] {
			cell, changed := change[name]
			if !changed {
				cell = plain[name]
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(rows) // a strings.Builder never fails
	return text.String()
}
