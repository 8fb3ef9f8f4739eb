package catalog

import (
	"context"
	"database/sql"
	"fmt"

	"example.com/sprocket/formats/sheet"
)

// archivedNetworks names the file or sheet that carries archived networks from
// one catalog to another. Logs stand without any other archived row, but their
// dates are on the clocks of their networks.
const archivedNetworks = "archived_networks"

// holdsArchived reports whether a file or sheet is named [archivedNetworks].
func holdsArchived(name string) bool {
	return sheet.Fold(extensionPattern.ReplaceAllString(name, "")) == sheet.Fold(archivedNetworks)
}

func hasArchivedNetworks(ctx context.Context, tx *sql.Tx) (has bool, err error) {
	err = tx.QueryRowContext(ctx, "SELECT count(*) > 0 FROM networks WHERE archived <> 0").Scan(&has)
	return has, err
}

// addArchived adds, as archived, those of a file's rows whose ids are free.
func (im *tableImport) addArchived(ctx context.Context, f *file) error {
	if im.w.actor.Network != 0 {
		return ErrForbidden
	}
	return im.problems.absorb(f.read(func(reader *sheet.Reader) error {
		for source, err := range reader.Rows() {
			if err == nil {
				r := im.blankRow()
				im.parse(r, f, source)
				err = im.addArchivedRow(ctx, r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

// archiveOrphans archives the parts that have just been added to archived rows.
func (im *tableImport) archiveOrphans(ctx context.Context) (err error) {
	if c := im.table.columns[im.table.belonging()]; c.partOf {
		_, err = im.w.archive(ctx, im.table.name, fmt.Sprintf("revision = %d AND %s IN (SELECT id FROM %s WHERE archived <> 0)", im.w.revision, c.name, c.refers))
	}
	return err
}

func (im *tableImport) addArchivedRow(ctx context.Context, r *row) error {
	if r.faulty != 0 {
		return nil // and is reported
	}
	ids := []int64{r.id()}
	if taken, err := readStandings(ctx, im.w, im.table, 0, ids); err != nil || len(taken) > 0 {
		return err
	}
	if err := im.w.insert(ctx, []*row{r}); err != nil {
		return err
	}
	im.tally.Archived++
	im.w.noteName(change{to: r})
	_, err := im.w.archive(ctx, im.table.name, among("id", ids))
	return err
}
