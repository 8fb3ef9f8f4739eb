package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// lack is a row that a log names and the catalog does not have: by id, or else by key.
type lack struct {
	table catalog.Table
	id    int64
	key   string
}

// Missing is the catalog rows that placeholders stand in for, each with what it
// belongs to: a network or, for a creative, a line item.
type Missing map[lack]int64

func (m Missing) note(row lack, parent int64) {
	if _, noted := m[row]; !noted {
		row.key = strings.Clone(row.key) // or it would hold on to its chunk
		m[row] = parent
	}
}

func (m Missing) add(more Missing) {
	for row, parent := range more {
		m.note(row, parent)
	}
}

// Count returns how many rows a table lacks.
func (m Missing) Count(table catalog.Table) (n int64) {
	for row := range m {
		if row.table == table {
			n++
		}
	}
	return n
}

var placeholderColumns = map[catalog.Table][]string{
	catalog.Sites:     {"id", "network_id", "key", "name"},
	catalog.Videos:    {"id", "network_id", "key", "title"},
	catalog.LineItems: {"id", "network_id", "name", "advertiser", "priority", "start", "end", "price_model", "price"},
	catalog.Creatives: {"id", "line_item_id", "name", "duration"},
}

// cells returns a placeholder's row. A line item's has no price, and ended long
// ago. It fills no optional column, which the real row's file might leave alone.
func (row lack) cells(parent int64) []string {
	id := strconv.FormatInt(row.id, 10)
	cells, name := []string{id, strconv.FormatInt(parent, 10)}, catalog.Placeholder+" "+cmp.Or(row.key, id)
	switch {
	case row.table == catalog.LineItems:
		return append(cells, name, catalog.Placeholder, "house", "1970-01-01", "1970-01-01", "cpm", "0")
	case row.table == catalog.Creatives:
		return append(cells, name, "1")
	case row.key != "":
		return []string{"", cells[1], row.key, name}
	}
	return append(cells, "placeholder-"+id, name)
}

// addPlaceholders adds all the rows in one change of the catalog, or none.
func (im *Importer) addPlaceholders(ctx context.Context, missing Missing) (err error) {
	scratch, err := store.NewScratch(im.TempDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	dir := scratch.Path
	// In order, so that keys get the same ids on any machine.
	rows := slices.SortedFunc(maps.Keys(missing), func(a, b lack) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.key, b.key)) })
	for table := range placeholderColumns {
		if err := missing.writeTable(filepath.Join(dir, string(table)+".csv"), table, rows); err != nil {
			return err
		}
	}
	// Real rows may have been added since the file was stamped.
	if _, err := im.Catalog.AddMissing(ctx, dir); err != nil {
		return fmt.Errorf("add placeholders to the catalog: %w", err)
	}
	return nil
}

func (m Missing) writeTable(path string, table catalog.Table, rows []lack) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := sheet.NewWriter(file)
	_ = w.Write(placeholderColumns[table]...) // Flush returns any error
	for _, row := range rows {
		if row.table == table {
			_ = w.Write(row.cells(m[row])...)
		}
	}
	return errors.Join(w.Flush(), file.Close())
}
