package table

import (
	"context"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"example.com/sprocket/internal/store"
)

// KeyOf returns the key under which [Create] stores a table.
func KeyOf(prefix string, name Name) string { return prefix + "." + string(name) + ".parquet" }

// ReadAll returns the rows of a small file.
func ReadAll[R Row](ctx context.Context, files store.Store, key string) ([]R, error) {
	file, err := files.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := parquet.Read[R](file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return rows, nil
}
