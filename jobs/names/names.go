// Package names publishes what the catalog's rows are called. Tables hold only
// ids and their views join these files on, so a rename rewrites no history.
package names

import (
	"context"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// Tables are the catalog's tables whose rows have names.
var Tables = []catalog.Table{catalog.Videos, catalog.Creatives, catalog.LineItems, catalog.Sites, catalog.Networks}

// Input is what one file holds: a range of a table, so that an edit rewrites no more than that.
type Input struct {
	Table catalog.Table `json:"table"`
	catalog.IDs
}

// Run writes one file of names, archived rows included.
func Run(ctx context.Context, files store.Store, source *catalog.Catalog, attempt string, in Input) ([]table.File, error) {
	w := table.Create[table.NameRow](ctx, files, "warehouse/names/"+attempt, table.Name(in.Table))
	defer w.Discard()
	for name, err := range source.NamesIn(ctx, in.Table, in.IDs) {
		if err != nil {
			return nil, err
		}
		*w.Add() = table.NameRow(name)
	}
	return table.Commit(w)
}
