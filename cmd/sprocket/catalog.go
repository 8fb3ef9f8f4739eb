package main

import (
	"context"

	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/warehouse/catalog"
)

// catalog opens the catalog of the home, which must be open itself, at most once.
func (a *app) catalog(ctx context.Context) (*catalog.Catalog, error) {
	for _, part := range a.opened {
		if c, ok := part.(*catalog.Catalog); ok {
			return c, nil
		}
	}
	c, err := catalog.Open(ctx, sqldb.Source{DSN: a.config.Catalog.MySQL, File: a.config.Home.Catalog()})
	if err != nil {
		return nil, err
	}
	a.opened = append(a.opened, c)
	return c, nil
}
