package relocate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/sprocket/adserve"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// Result counts what the target now holds, and what of it this run sent.
type Result struct {
	Files, SentFiles, SentBytes int64
	Rows, SentRows              int64
}

var errChanged = errors.New("the home changed while it was copied: stop whatever runs on it, and copy again")

// Copy makes the databases and the store that one home's settings name equal to
// another home's, and gives it that one's DAG files. It leaves the source as it is.
//
// It looks at all of the target before it changes any, and takes only one that is
// empty or holds what an earlier copy of this home put there. So it can be run
// again after a failure or to catch up, but never over a cluster's own work.
func Copy(ctx context.Context, from, to config.Config, progress io.Writer) (result Result, err error) {
	if err := checkSettings(from, to); err != nil {
		return result, err
	}
	bucket, err := store.Open(to)
	if err != nil {
		return result, err
	}
	if err := migrate(ctx, from, store.Folder(from.Home.Store())); err != nil {
		return result, err
	}
	earlier, err := readReceipt(from.Home, to)
	if err != nil {
		return result, err
	}

	fmt.Fprintln(progress, "Comparing with the target.")
	databases, err := openDatabases(from, to)
	defer databases.close()
	if err == nil {
		err = databases.compare(ctx, earlier)
	}
	if err != nil {
		return result, err
	}
	files := &folder{from: store.Folder(from.Home.Store()), to: bucket}
	definitions := &folder{from: store.Folder(from.Home.DAGs()), to: store.Folder(to.Home.DAGs()), shared: true}
	if err := errors.Join(files.compare(ctx, earlier), definitions.compare(ctx, earlier)); err != nil {
		return result, err
	}
	if err := earlier.add(databases, files); err != nil {
		return result, err
	}

	// Files first, so that no run state ever names one that is missing.
	fmt.Fprintf(progress, "Copying %d files.\n", len(files.missing))
	if err := errors.Join(files.copy(ctx), copyDAGs(ctx, definitions, to.Home), migrate(ctx, to, bucket)); err != nil {
		return result, err
	}
	fmt.Fprintln(progress, "Copying the databases.")
	err = databases.copy(ctx)
	if changed := databases.checkUnchanged(ctx); changed != nil || err != nil {
		return result, errors.Join(changed, err)
	}
	if err := files.checkUnchanged(ctx); err != nil {
		return result, err
	}
	files.count(&result)
	databases.count(&result)
	return result, checkShipped(from.Home)
}

func checkSettings(from, to config.Config) error {
	switch {
	case from.Store.S3.IsSet() || from.Catalog.MySQL != "" && from.Catalog.MySQL != to.Catalog.MySQL || from.State.MySQL != "" && from.State.MySQL != to.State.MySQL:
		return errors.New("the home to copy must have its own folder as its store, and no MySQL database that the target does not share")
	case !to.Store.S3.IsSet() || to.Catalog.MySQL == "" || to.State.MySQL == "":
		return fmt.Errorf("%s must set store.s3, catalog.mysql and state.mysql", to.Home.Settings())
	case from.Warehouse.ExpireAfter != to.Warehouse.ExpireAfter:
		return fmt.Errorf("%s must keep warehouse.expire_after at %s, or all of history would be counted anew", to.Home.Settings(), from.Warehouse.ExpireAfter)
	}
	return nil
}

// copyDAGs keeps the files' modes, since scripts may lie beside the DAGs that run them.
func copyDAGs(ctx context.Context, definitions *folder, to config.Home) error {
	if err := definitions.copy(ctx); err != nil {
		return err
	}
	for key := range definitions.sizes {
		info, err := os.Stat(definitions.from.Path(key))
		if err == nil {
			err = os.Chmod(store.Folder(to.DAGs()).Path(key), info.Mode())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkShipped keeps a server's last minute of logs from being left behind unnoticed.
func checkShipped(home config.Home) error {
	unshipped, err := adserve.Unshipped(home)
	if len(unshipped) > 0 {
		return fmt.Errorf("%s holds logs that are not yet in the store: start that server if it is down, stop it, and copy again", filepath.Dir(unshipped[0]))
	}
	return err
}
