package load

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

// Ledger returns a generation's row for each hour, in order. It finds their one
// file beside the manifest, which is far larger and is left unread.
func Ledger(ctx context.Context, files store.Store, g generation.Generation) ([]table.LedgerRow, error) {
	key := g.Manifests[generation.Hours]
	if key == "" {
		return nil, nil
	}
	rows, err := table.ReadAll[table.LedgerRow](ctx, files, table.KeyOf(strings.TrimSuffix(key, generation.ManifestExtension), table.Ledger))
	if !errors.Is(err, fs.ErrNotExist) {
		return rows, err
	}
	// There are no hours, or the manifest was rewritten and kept its ledger.
	manifest, err := generation.ReadManifest(ctx, files, key)
	if err != nil || len(manifest.Ledger) == 0 {
		return nil, err
	}
	return table.ReadAll[table.LedgerRow](ctx, files, manifest.Ledger[0].Key)
}
