package catalog

import (
	"context"
	"fmt"
)

// Rows in no order of id would each dirty another page of their table. So once
// maxStrays have come out of order, the rest wait in a temporary table for the
// database to sort them.
const (
	maxStrays          = 4 * batchRows
	stagingTable Table = "staged_rows"
)

// destination returns the table that rows are to be inserted into.
func (im *tableImport) destination(ctx context.Context) (Table, error) {
	if len(im.places.strays) < maxStrays {
		return im.table.name, nil
	}
	if im.staging {
		return stagingTable, nil
	}
	im.staging = true
	if err := im.w.dropStaging(ctx); err != nil { // on MySQL it outlives a rollback
		return "", err
	}
	_, err := im.w.exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s AS SELECT * FROM %s LIMIT 0", stagingTable, im.table.name))
	return stagingTable, err
}

func (im *tableImport) unstage(ctx context.Context) error {
	if !im.staging {
		return nil
	}
	im.staging = false
	if _, err := im.w.exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM %s ORDER BY id", im.table.name, stagingTable)); err != nil {
		return err
	}
	return im.w.dropStaging(ctx)
}

func (w *writer) dropStaging(ctx context.Context) error {
	verb := "DROP TABLE"
	if w.mysql {
		verb = "DROP TEMPORARY TABLE" // the other would commit the transaction
	}
	_, err := w.exec(ctx, fmt.Sprintf("%s IF EXISTS %s", verb, stagingTable))
	return err
}
