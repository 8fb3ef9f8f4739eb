package ingest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/mapping"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/warehouse/catalog"
)

const theirColumns = `
timezone: America/New_York
columns:
  time: at
  event: {from: kind, values: {View: impression, Ping: drop}}
  transaction_id: id
  position: {value: 1}
  site_key: page.site
  line_item_id: line
  creative_id: spot
  slot: {value: preroll}
`

func (h *home) use(text string) {
	var err error
	h.Mapping, err = mapping.Parse("m.yaml", []byte(text))
	require.NoError(h.t, err)
}

func (h *home) importFile(name, content string) (Result, error) {
	return h.Import(h.t.Context(), strings.NewReader(content), name)
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

type theirRow struct {
	At   time.Time `parquet:"at,timestamp(microsecond)"`
	Kind string    `parquet:"kind,dict"`
	ID   uint64    `parquet:"id"`
	Page struct {
		Site *string `parquet:"site"`
	} `parquet:"page"`
	Line  float64 `parquet:"line"`
	Spot  int32   `parquet:"spot"`
	Price int64   `parquet:"price,decimal(4:12)"`
	Tags  []string
}

func parquetOf(t *testing.T, rows []theirRow) string {
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(2500), parquet.PageBufferSize(1<<10), parquet.Compression(&parquet.Zstd)))
	return file.String()
}

func TestEverySourceGivesTheCleanLogsRecords(t *testing.T) {
	var clean, csv, semicolons, jsonl strings.Builder
	var rows []theirRow
	clean.WriteString("time,request_time,event,transaction_id,position,site_id,line_item_id,creative_id,slot,price\n")
	csv.WriteString("At,Kind,ID,Page Site,Line,Spot,Price,Spot Id\n")
	semicolons.WriteString("\ufeffprice;at;kind;id;page.site;line;spot\r\n")
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	for i := range uint64(3000) {
		row := theirRow{At: time.Date(2026, 6, 1, 3, 0, int(i), 5e8, time.UTC), Kind: "VIEW", ID: 1<<63 + i, Line: 5, Spot: 50, Price: 12_500}
		if row.Page.Site = new("portal"); i%100 == 0 {
			row.Kind = "ping"
		} else {
			fmt.Fprintf(&clean, "%s,%[1]s,impression,%d,1,20,5,50,preroll,1.25\n", row.At.Format(time.RFC3339Nano), row.ID)
		}
		rows = append(rows, row)
		local := row.At.In(newYork)
		fmt.Fprintf(&csv, "%s,%s,%d,portal,5,50,1.25,9\n", local.Format("2006-01-02 15:04:05.000"), row.Kind, row.ID)
		fmt.Fprintf(&semicolons, "1,25;%s;%s;%d;portal;5;50\r\n", local.Format("2 Jan 2006 3:04:05.0 PM"), row.Kind, row.ID)
		fmt.Fprintf(&jsonl, `{"at": %q, "kind": %q, "id": %d, "page": {"site": "p\u006frtal"}, "line": "5", "spot": 50, "price": 1.25, "tags": [{"id": 1}]}`+"\r\n\n",
			local.Format(time.RFC3339Nano), row.Kind, row.ID)
	}
	want := newHome(t, smallCatalog)
	want.mustImport(clean.String())
	for name, content := range map[string]string{
		"a.csv": csv.String(), "a.csv.gz": gzipped(t, csv.String()), "semicolons.csv": semicolons.String(),
		"a.jsonl": jsonl.String(), "a.ndjson.gz": gzipped(t, "\ufeff"+jsonl.String()), "a.parquet": parquetOf(t, rows),
	} {
		h := newHome(t, smallCatalog)
		h.chunkSize = 8 << 10
		h.use(theirColumns + "  price: price\n")
		result, err := h.importFile(name, content)
		require.NoError(t, err, "%s: %s", name, result.Faults)
		assert.EqualValues(t, 30, result.Dropped, name)
		assert.Equal(t, want.records(), h.records(), name)
	}
}

func TestFaultsOfASourceNameTheirPlace(t *testing.T) {
	const header, line = "at,kind,id,page.site,line,spot\n", `{"at": "2026-06-01T00:00:00Z", "kind": "View", "id": 1, "page": {"site": "portal"}, "line": 5, "spot": 50}` + "\n"
	whole := parquetOf(t, []theirRow{{At: time.Now(), Kind: "View", Line: 5, Spot: 50}})
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "at,kind,id,page.site,line\n", "a.csv, line 1, column spot: the column is missing"},
		{"a.csv", header + "2026-06-01 00:00:00,Hover,1,portal,5,50\n", `line 2, column kind (as event): "Hover" is not one of`},
		{"a.csv", header + "2026-11-01 01:30:00,View,1,portal,5,50\n", "came twice in America/New_York"},
		{"a.csv", header + "2026-03-08 02:30:00,View,1,portal,5,50\n", "the clocks skipped"},
		{"a.csv", header + "03/04/2026 10:00,View,1,portal,5,50\n", "is ambiguous"},
		{"a.csv", header + "2026-06-01 00:00:00,View,1.23457E+15,portal,5,50\n", "column id (as transaction_id)"},
		{"a.csv", header + "at,kind,id,page.site,spot,line\n", "line 2: this is another header"},
		{"a.jsonl", line + "\n" + line[:30], "a.jsonl, line 3: the line is not a JSON object"},
		{"a.jsonl", strings.Replace(line, `"id": 1`, `"id": 1, "ID": 2`, 1), "column id: the line has it more than once"},
		{"a.jsonl", strings.Replace(line, "portal", "port\xe1l", 1), "not UTF-8"},
		{"a.jsonl", strings.Replace(line, "spot", "ad", 1), `no line has "spot"`},
		{"a.jsonl", line + strings.Repeat("x", 2<<20), "line 2: the line is longer than the limit"},
		{"a.parquet", whole, "line 1, column site_id: a value is needed"},
		{"a.parquet", whole[:len(whole)-9], "not a whole Parquet file"},
	} {
		h := newHome(t, smallCatalog)
		h.use(theirColumns)
		result, err := h.importFile(c.name, c.content)
		require.Error(t, err, c.want)
		assert.Contains(t, result.Faults.String()+err.Error(), c.want)
		assert.Empty(t, h.records())
	}
}

func TestRejectsOfAMappedFileAreATextLog(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.use(theirColumns)
	h.Rejects = filepath.Join(t.TempDir(), "rejects.csv")
	_, err := h.importFile("a.csv", "at,kind,id,page.site,line,spot\n2026-06-01 08:00:00,View,x,blog,5,50\n")
	require.NoError(t, err)
	rejects, err := os.ReadFile(h.Rejects)
	require.NoError(t, err)
	h.Mapping, h.Rejects = nil, ""
	h.loadTable("sites", "id,network_id,key,name\n21,2,blog,Blog\n")
	assert.Equal(t, "2026-06-01T12:00:00Z", h.mustImport(string(rejects)).First.Time().Format(time.RFC3339))
}

func TestAdsOfOneRequestStayApartWithoutAPosition(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.use(strings.Replace(theirColumns, "  position: {value: 1}\n", "", 1))
	// Ids that a position hashed from them would confuse with creative 50.
	creatives, log := "id,line_item_id,name,duration\n", "at,kind,id,page.site,line,spot\n"
	const row = "2026-06-01 08:00:00,View,x,portal,5,%d\n"
	for _, id := range []int64{60, 50 + 64_513, 50 + 1<<16, 50 + 1<<32} {
		creatives, log = creatives+fmt.Sprintf("%d,5,Spot,30\n", id), log+fmt.Sprintf(row, id)
	}
	h.loadTable("creatives", creatives)
	trial, err := h.StartTrial()
	require.NoError(t, err)
	defer trial.Close()
	for _, file := range []string{log + fmt.Sprintf(row, 50), "at,kind,id,page.site,line,spot\n" + fmt.Sprintf(row, 50)} {
		_, err = h.importFile("a.csv", file)
		require.NoError(t, err)
	}
	settings := h.settings()
	for _, settings.Warehouse.TaskMemory = range []config.Bytes{256e6, 100} {
		months, err := trial.Count(t.Context(), settings)
		require.NoError(t, err)
		assert.EqualValues(t, 5, months[0].Events[ad.Impression])
		assert.EqualValues(t, 1, months[0].Fates.Duplicates)
		assert.EqualValues(t, 62_500, months[0].Gross)
	}
}

func TestPlaceholdersInventNoPriceAndNoOwner(t *testing.T) {
	const (
		header  = "at,kind,id,page.site,line,spot,cpm\n"
		columns = theirColumns + "  price: cpm\n  price_model: {value: cpm}\nplaceholders:\n  tables: [sites, line_items, creatives]\n"
	)
	h := newHome(t, smallCatalog)
	refused := func(rows, want string) {
		t.Helper()
		before := h.revision()
		result, err := h.importFile("a.csv", header+rows)
		require.ErrorIs(t, err, ErrFaultyRows)
		assert.Contains(t, result.Faults.String(), want)
		assert.Equal(t, before, h.revision(), "a refused file adds nothing")
	}
	const priced, unpriced = "2026-06-01 08:00:00,View,x,blog,7,70,4\n", "2026-06-01 08:00:00,View,y,blog,7,70,\n"
	h.use(columns)
	refused(priced, "nothing says whose it is")
	h.use(columns + "  network: 3\n")
	refused(priced+unpriced, "line 3, column cpm (as price): the catalog has no price for line item 7")

	result, err := h.importFile("a.csv", header+priced+"2026-06-01 08:00:00,View,z,portal,5,50,\n")
	require.NoError(t, err, result.Faults.String())
	assert.Len(t, result.Placeholders, 3)
	assert.EqualValues(t, 1, result.Placeholders.Count(catalog.Sites))
	records := h.records()
	assert.Equal(t, []int64{3, 3, 4e6}, []int64{records[0].Context.Owner, records[0].Ad.Seller, int64(records[0].Ad.Price)})
	assert.NotZero(t, records[0].Context.Site)
	assert.EqualValues(t, 2, records[1].Context.Owner, "what the catalog has keeps its owner")

	refused(unpriced, "the catalog has no price for line item 7")
	h.loadTable("line_items", "id,network_id,advertiser,name,priority,start,end,price_model,price\n7,3,Acme,Real,price,2026-01-01,2026-12-31,cpm,9\n")
	_, err = h.importFile("a.csv", header+unpriced)
	require.NoError(t, err)
	lines, err := h.Catalog.Records(t.Context(), catalog.LineItems, []int64{7})
	require.NoError(t, err)
	assert.Equal(t, "active", lines[7].Cells["status"], "nothing of the placeholder outlives it")
}

// rewound runs a function between a file's two readings.
type rewound struct {
	*strings.Reader
	between func()
}

func (r rewound) Seek(offset int64, whence int) (int64, error) {
	r.between()
	return r.Reader.Seek(offset, whence)
}

func TestPlaceholdersReplaceNoRowThatCameMeanwhile(t *testing.T) {
	h := newHome(t, smallCatalog)
	h.use(theirColumns + "placeholders: {tables: [sites, creatives], network: 3}\n")
	file := "at,kind,id,page.site,line,spot\n2026-06-01 08:00:00,View,x,blog,6,70\n2026-06-01 08:00:00,View,y,blog,6,71\n"
	result, err := h.Import(t.Context(), rewound{strings.NewReader(file), func() {
		h.loadTable("sites", "id,network_id,key,name\n21,3,blog,Real blog\n")
		h.loadTable("creatives", "id,line_item_id,name,duration\n70,6,Real spot,30\n")
	}}, "a.csv")
	require.NoError(t, err, result.Faults.String())
	assert.EqualValues(t, 21, h.records()[0].Context.Site)
	var rows strings.Builder
	require.NoError(t, h.Catalog.ExportTable(t.Context(), catalog.Sites, &rows))
	require.NoError(t, h.Catalog.ExportTable(t.Context(), catalog.Creatives, &rows))
	for _, want := range []string{"21,3,blog,Real blog", "70,6,Real spot,30", "71,6,(placeholder) 71,1"} {
		assert.Contains(t, rows.String(), want)
	}
}

func TestPlaceholderOfARemovedLineItemIsRemovedToo(t *testing.T) {
	h := newHome(t, smallCatalog)
	_, err := h.Catalog.Remove(t.Context(), catalog.LineItems, 5)
	require.NoError(t, err)
	h.use(theirColumns + "placeholders: {tables: [creatives]}\n")
	result, err := h.importFile("a.csv", "at,kind,id,page.site,line,spot\n2026-06-01 08:00:00,View,x,portal,5,70\n")
	require.NoError(t, err, result.Faults.String())
	creatives, err := h.Catalog.Records(t.Context(), catalog.Creatives, []int64{60, 70})
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true}, []bool{creatives[60].Archived, creatives[70].Archived})
}

func TestOtherFormatsAskForAMapping(t *testing.T) {
	h := newHome(t, smallCatalog)
	for name, content := range map[string]string{"a.parquet": parquetOf(t, []theirRow{{}}), "a.jsonl.gz": gzipped(t, `{"at": 1}`)} {
		_, err := h.importFile(name, content)
		assert.ErrorContains(t, err, "--mapping FILE", name)
	}
}
