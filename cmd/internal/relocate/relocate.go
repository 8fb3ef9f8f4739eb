// Package relocate takes a home from one place to another.
//
//	any running home --Backup--> a place for backups --Restore--> one machine --Copy--> MySQL and S3
//
// Each step does what no other does. All find tables and files by listing them,
// so only a new part of the home itself needs a word here.
package relocate

import (
	"context"

	"example.com/sprocket/console/access"
	"example.com/sprocket/dags"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// databasePart is one of a home's databases.
type databasePart struct {
	setting string // that names its server
	in      func(config.Config) sqldb.Source
}

var (
	catalogPart = databasePart{"catalog.mysql", sqldb.CatalogOf}
	usersPart   = databasePart{"catalog.mysql", sqldb.UsersOf}
	statePart   = databasePart{"state.mysql", sqldb.StateOf}
)

// migrate gives a home's databases their tables.
func migrate(ctx context.Context, settings config.Config, files store.Store) error {
	users, err := access.Open(ctx, usersPart.in(settings))
	if err != nil {
		return err
	}
	defer users.Close()
	source, err := catalog.Open(ctx, catalogPart.in(settings))
	if err != nil {
		return err
	}
	defer source.Close()
	settings.Temporal = config.Temporal{} // it need not be up
	pipeline, err := dags.Open(ctx, settings, files, source)
	if err != nil {
		return err
	}
	return pipeline.Close()
}
