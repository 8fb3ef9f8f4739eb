package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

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
	rows, err := table.ReadAll[table.LedgerRow](ctx, files, table.KeyOf(ledgerPrefix(key), table.Ledger))
	if !errors.Is(err, fs.ErrNotExist) {
		return rows, err
	}
	// There are no hours, or the manifest was rewritten and kept its ledger.
	manifest, err := generation.ReadHead(ctx, files, key)
	if err != nil || len(manifest.Ledger) == 0 {
		return nil, err
	}
	return table.ReadAll[table.LedgerRow](ctx, files, manifest.Ledger[0].Key)
}

func ledgerPrefix(manifestKey string) string {
	return strings.TrimSuffix(manifestKey, generation.ManifestExtension)
}

// writeLedger puts all hours in one file, as a file for each would hold one row.
func writeLedger(ctx context.Context, files store.Store, manifestKey string, hours []table.LedgerRow) ([]table.File, error) {
	w := table.Create[table.LedgerRow](ctx, files, ledgerPrefix(manifestKey), table.Ledger)
	defer w.Discard()
	for _, hour := range hours {
		if !hour.Balanced() {
			return nil, fmt.Errorf("reconcile: the ledger of %s does not balance: %+v", time.UnixMicro(int64(hour.Hour)).UTC(), hour.Fates)
		}
		*w.Add() = hour
	}
	return table.Commit(w)
}
