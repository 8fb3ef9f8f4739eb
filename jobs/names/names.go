// Package names publishes what the catalog's rows are called. Tables hold only
// ids and their views join these files on, so a rename rewrites no history.
package names

import (
	"context"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// Tables are the catalog's tables whose rows have names. Each has a file of its own.
var Tables = []catalog.Table{catalog.Videos, catalog.Creatives, catalog.LineItems, catalog.Sites, catalog.Networks}

// Run writes the names of one table, archived rows included.
func Run(ctx context.Context, files store.Store, source *catalog.Catalog, attempt string, of catalog.Table) ([]table.File, error) {
	w := table.Create[table.NameRow](ctx, files, "warehouse/names/"+attempt, table.Name(of))
	defer w.Discard()
	for name, err := range source.Names(ctx, of) {
		if err != nil {
			return nil, err
		}
		*w.Add() = table.NameRow(name)
	}
	return table.Commit(w)
}
