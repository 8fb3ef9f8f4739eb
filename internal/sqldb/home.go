package sqldb

import "example.com/sprocket/internal/config"

// CatalogOf returns where a home's catalog is.
func CatalogOf(c config.Config) Source { return Source{DSN: c.Catalog.MySQL, File: c.Home.Catalog()} }

// UsersOf returns where its console's users are. On MySQL they are kept with the catalog.
func UsersOf(c config.Config) Source { return Source{DSN: c.Catalog.MySQL, File: c.Home.Users()} }

// StateOf returns where its run state is.
func StateOf(c config.Config) Source { return Source{DSN: c.State.MySQL, File: c.Home.State()} }
