package query

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
)

// RefreshFile makes the home's DuckDB file show the generation that its node has,
// from where the home now is. It is quick when there is nothing to do.
//
// The file is replaced, never changed, so clients that have it open keep their
// generation and block nobody.
func RefreshFile(ctx context.Context, n *node.Node) error {
	home := n.Settings.Home
	if _, stale, err := checkFile(ctx, n); err != nil || !stale {
		return err
	}
	if err := os.MkdirAll(home.Temp(), 0o750); err != nil {
		return err
	}
	// Under the lock, so that a slow process cannot put back an older generation.
	lock := flock.New(filepath.Join(home.Temp(), "views.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	live, stale, err := checkFile(ctx, n)
	if err == nil && stale {
		err = writeFile(ctx, n, live)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", home.Views(), err)
	}
	return nil
}

// stampPath is of a note of what the file shows, which is far quicker to read than the file.
func stampPath(home config.Home) string { return filepath.Join(home.Temp(), "views.stamp") }

// fileVersion starts the stamp. Sprocket never reads the file itself.
const fileVersion = 1

// stamp leaves out the generation's number, so that a switch which changes no table, such as a hold, makes no new file.
func stamp(n *node.Node, g generation.Generation) []byte {
	shown := maps.Clone(g.Manifests)
	delete(shown, generation.Days)
	return fmt.Appendf(nil, "version %d %x\n", fileVersion, xxh3.HashString(fmt.Sprint(n.Local, n.Settings.Node, shown, viewsTemplate)))
}

func checkFile(ctx context.Context, n *node.Node) (live generation.Generation, stale bool, err error) {
	file, _ := os.Stat(n.Settings.Home.Views())
	if live, err = n.Current(ctx); err != nil || live.Number == 0 {
		// Before a node's first copy, any file is of another store or other shards.
		return live, file != nil && n.Copies(), err
	}
	shown, _ := os.ReadFile(stampPath(n.Settings.Home)) // an unreadable one matches nothing
	var version int
	if _, _ = fmt.Sscanf(string(shown), "version %d", &version); file != nil && version > fileVersion {
		return live, false, fmt.Errorf("%s: %w", n.Settings.Home.Views(), frame.ErrNewer)
	}
	return live, file == nil || !bytes.Equal(shown, stamp(n, live)), nil
}

func writeFile(ctx context.Context, n *node.Node, g generation.Generation) error {
	home := n.Settings.Home
	if g.Number == 0 {
		return os.Remove(home.Views())
	}
	content, err := buildFile(ctx, n, g)
	if err != nil {
		return err
	}
	// A log left by a client that opened the old file for writing would be replayed into the new.
	for _, path := range []string{stampPath(home), home.Views() + ".wal"} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	scratch, err := store.NewScratch(home.Temp())
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := renameio.WriteFile(home.Views(), content, 0o666, renameio.WithTempDir(scratch.Path)); err != nil {
		return err
	}
	if err := store.SyncDir(string(home)); err != nil {
		return err
	}
	return os.WriteFile(stampPath(home), stamp(n, g), 0o666)
}

// portableFile is the options of a file that DuckDB 1.5 can open, and that is whole without a log.
const portableFile = "STORAGE_VERSION 'v1.5.0', RECOVERY_MODE no_wal_writes"

// buildFile works outside the home, as DuckDB cannot write to every path that it can read.
func buildFile(ctx context.Context, n *node.Node, g generation.Generation) ([]byte, error) {
	create, fill, err := defineViews(ctx, n, g, selection{dates: everyDate})
	if err != nil {
		return nil, err
	}
	scratch, err := store.NewScratch(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	path := filepath.Join(scratch.Path, "warehouse.duckdb")
	db, err := connect(ctx, fmt.Sprintf("ATTACH %s AS warehouse (%s, BLOCK_SIZE 16384); USE warehouse", Literal(path), portableFile))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // the one that uses the file
	// The checkpoint reports a full disk, as closing would not.
	_, err = db.ExecContext(ctx, "BEGIN;"+create+fill+"COMMIT; CHECKPOINT")
	if err := errors.Join(err, disconnect(db)); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
