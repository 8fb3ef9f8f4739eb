package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/internal/sqldb"
)

const zonesMigration = `
CREATE TABLE IF NOT EXISTS fixed_zones (id {id}, timezone {text} NOT NULL) {table};
`

// ErrZoneChanged refuses to fix a zone that its network no longer has.
var ErrZoneChanged = errors.New("a network's zone changed meanwhile")

// FixZones keeps some networks in their zones for good. That is for those with days
// that cannot be cut again: later days in another zone would overlap them or leave a gap.
// It is no change of the catalog's content.
func (c *Catalog) FixZones(ctx context.Context, zones map[int64]*time.Location) error {
	return c.exclusively(ctx, func(tx *sql.Tx) error {
		networks, err := readNetworks(ctx, tx)
		if err != nil {
			return err
		}
		for _, n := range networks {
			zone, wanted := zones[n.ID]
			if !wanted {
				continue
			}
			if zone.String() != n.Zone.String() {
				return ErrZoneChanged
			}
			if _, err := tx.ExecContext(ctx, `REPLACE INTO fixed_zones SELECT id, timezone FROM networks WHERE id = ?`, n.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkFixedZones reports the networks that an import takes out of their fixed zones.
func (im *tableImport) checkFixedZones(ctx context.Context) error {
	var id int64
	var zone string
	return sqldb.Each(ctx, im.w, `SELECT f.id, f.timezone FROM fixed_zones f JOIN networks n ON n.id = f.id WHERE n.timezone <> f.timezone ORDER BY f.id`,
		nil, []any{&id, &zone}, func() error {
			if at, imported := im.places.find(id); imported {
				im.problems.report(at, "timezone", fmt.Errorf(
					"the network must stay in %s: its oldest days have expired under retention.facts, and cannot be cut again in another zone", zone))
			}
			return nil
		})
}
