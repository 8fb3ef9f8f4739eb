package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
)

// Export writes the live rows of one revision to a CSV file for each table, and
// any archived networks to one more.
// Files that are there already are replaced only once all the new ones are whole.
func (c *Catalog) Export(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(dir, ".export")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	const archivedNetworksFile = archivedNetworks + ".csv"
	var archived bool
	err = c.db.Read(ctx, func(tx *sql.Tx) (err error) {
		for _, t := range tables {
			if err := t.export(ctx, tx, filepath.Join(staging, t.fileName()), "archived = 0"); err != nil {
				return fmt.Errorf("export %s: %w", t.name, err)
			}
		}
		if archived, err = hasArchivedNetworks(ctx, tx); err != nil || !archived {
			return err
		}
		return Networks.table().export(ctx, tx, filepath.Join(staging, archivedNetworksFile), "archived <> 0")
	})
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := os.Rename(filepath.Join(staging, t.fileName()), filepath.Join(dir, t.fileName())); err != nil {
			return err
		}
	}
	if !archived {
		return os.RemoveAll(filepath.Join(dir, archivedNetworksFile)) // an earlier export's
	}
	return os.Rename(filepath.Join(staging, archivedNetworksFile), filepath.Join(dir, archivedNetworksFile))
}

func (t *table) fileName() string { return string(t.name) + ".csv" }

func (t *table) export(ctx context.Context, tx *sql.Tx, path, where string) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	w := sheet.NewWriter(out)
	if err := w.Write(t.columnNames()...); err != nil {
		return err
	}
	if err := t.writeRows(ctx, tx, where, w.Write); err != nil {
		return err
	}
	return errors.Join(w.Flush(), out.Sync(), out.Close())
}

// ExportTable writes the file of a table's live rows, or of those that the actor's network owns.
// Each has its revision, for a wary import.
func (c *Catalog) ExportTable(ctx context.Context, table Table, out io.Writer) error {
	t, where := table.table(), "archived = 0"
	if c.actor.Network != 0 {
		where += fmt.Sprintf(" AND %s = %d", t.ownerSQL(), c.actor.Network)
	}
	if c.actor.Network != 0 && table == Videos {
		where = fmt.Sprintf("id IN (SELECT id FROM %s WHERE network_id = %d AND archived = 0)", networkVideos, c.actor.Network)
	}
	w := sheet.NewWriter(out)
	if err := w.Write(append(t.columnNames(), revisionColumn)...); err != nil {
		return err
	}
	var cells []string
	err := t.eachStored(ctx, c.db, where+" ORDER BY id", nil, func(r *row) error {
		cells = append(r.appendCells(cells[:0]), strconv.FormatInt(r.revision, 10))
		return w.Write(cells...)
	})
	if err != nil {
		return err
	}
	return w.Flush()
}

// Sheets takes tables one after another, as a workbook does.
type Sheets interface {
	Start(name string, header []string) error
	Write(cells ...string) error
}

// ExportSheets writes the live rows of one revision to a sheet for each table, and
// any archived networks to one more.
func (c *Catalog) ExportSheets(ctx context.Context, to Sheets) error {
	return c.db.Read(ctx, func(tx *sql.Tx) error {
		for _, t := range tables {
			if err := t.exportSheet(ctx, tx, to, string(t.name), "archived = 0"); err != nil {
				return fmt.Errorf("export %s: %w", t.name, err)
			}
		}
		if archived, err := hasArchivedNetworks(ctx, tx); err != nil || !archived {
			return err
		}
		return Networks.table().exportSheet(ctx, tx, to, archivedNetworks, "archived <> 0")
	})
}

func (t *table) exportSheet(ctx context.Context, tx *sql.Tx, to Sheets, name, where string) error {
	if err := to.Start(name, t.columnNames()); err != nil {
		return err
	}
	return t.writeRows(ctx, tx, where, func(cells ...string) error { return to.Write(t.withPlainDecimals(cells)...) })
}

// withPlainDecimals adds a zero to the likes of 1.255, which as a workbook's text could be 1255.
func (t *table) withPlainDecimals(cells []string) []string {
	for i, c := range t.columns {
		if _, decimals, _ := strings.Cut(cells[i], "."); c.format != nil && len(decimals) == 3 {
			cells[i] += "0"
		}
	}
	return cells
}

func (t *table) writeRows(ctx context.Context, q sqldb.Querier, where string, write func(cells ...string) error) error {
	cells := make([]string, len(t.columns))
	return t.eachStored(ctx, q, where+" ORDER BY id", nil, func(r *row) error {
		return write(r.appendCells(cells[:0])...)
	})
}

func (r *row) appendCells(cells []string) []string {
	for i, value := range r.values {
		cells = append(cells, r.table.columns[i].cell(value))
	}
	return cells
}
