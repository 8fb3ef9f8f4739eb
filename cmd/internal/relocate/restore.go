package relocate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"example.com/sprocket/adserve"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
)

// originalSettings keeps a sprocket.yaml that a restore has had to change.
const originalSettings = "sprocket.original.yaml"

// Restore makes a missing or empty folder a single-machine home, from the backup
// with a number, or from the latest if that is 0.
func Restore(ctx context.Context, place store.Store, number int64, home config.Home, progress io.Writer) (head Head, err error) {
	latest := number == 0
	if latest {
		if number, err = lastNumber(ctx, place); err != nil {
			return head, err
		} else if number == 0 {
			return head, fmt.Errorf("%s holds no finished backup", place)
		}
	}
	if head, err = readHead(ctx, place, number); err != nil {
		return head, err
	}
	if head.Lost.Files > 0 {
		if latest {
			return head, fmt.Errorf("backup %d is not whole, as its home had lost %v: name it or an earlier one with --backup", number, head.Lost)
		}
		fmt.Fprintf(progress, "sprocket: warning: backup %d is not whole, as its home had lost %v\n", number, head.Lost)
	}
	index, err := readIndex(ctx, place, head)
	if err != nil {
		return head, err
	}
	lock, err := claim(home)
	if err != nil {
		return head, err
	}
	defer lock.Close()

	fmt.Fprintf(progress, "Restoring %d files.\n", len(index))
	staged := config.Home(home.Restoring())
	err = unpack(ctx, place, index, staged)
	if err == nil {
		err = errors.Join(standAlone(ctx, staged, progress), disown(ctx, staged))
	}
	if err != nil {
		return head, errors.Join(err, os.RemoveAll(string(staged)))
	}
	if err := moveIn(staged, home); err != nil {
		return head, err
	}
	if err := shipLogs(ctx, home, progress); err != nil {
		return head, fmt.Errorf("the home is restored, but its servers' last logs count only once a server has run on it: %w", err)
	}
	return head, nil
}

// claim leaves a home with nothing in it but an empty [config.Home.Restoring].
// The home itself may be a mount point, so it cannot be made elsewhere and renamed.
func claim(home config.Home) (_ io.Closer, err error) {
	if err := os.MkdirAll(string(home), 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(string(home), flock.SetFlag(os.O_RDONLY))
	if locked, err := lock.TryLock(); !locked {
		return nil, errors.Join(err, fmt.Errorf("another restore is at work in %s", home))
	}
	defer func() {
		if err != nil {
			_ = lock.Close()
		}
	}()
	present, err := os.ReadDir(string(home))
	if err != nil {
		return nil, err
	}
	for _, found := range present {
		if !slices.Contains([]string{filepath.Base(home.Restoring()), "lost+found"}, found.Name()) {
			return nil, fmt.Errorf("%s is not empty, as it has %s: restore into a new or empty folder", home, found.Name())
		}
	}
	if err := os.RemoveAll(home.Restoring()); err != nil { // a killed restore's
		return nil, err
	}
	if err := os.Mkdir(home.Restoring(), 0o700); err != nil {
		return nil, err
	}
	return lock, store.SyncDir(string(home))
}

// standAlone keeps a home's settings from leading it to the original's data.
func standAlone(ctx context.Context, home config.Home, progress io.Writer) error {
	text, err := os.ReadFile(home.Settings())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text, dropped, err := config.Standalone(text)
	if err != nil || len(dropped) == 0 {
		return err
	}
	fmt.Fprintf(progress, "The settings are restored without %s, so that this home shares nothing. %s has them all.\n", strings.Join(dropped, ", "), originalSettings)
	if err := os.Rename(home.Settings(), home.Resolve(originalSettings)); err != nil {
		return err
	}
	if err := store.Put(ctx, store.Folder(home), filepath.Base(home.Settings()), text); err != nil {
		return err
	}
	return os.Chmod(home.Settings(), 0o640)
}

// disown ends the leases of the original's processes, which the home would otherwise
// wait out. Its scheduler counts as stopped, and not as dead.
func disown(ctx context.Context, home config.Home) error {
	settings := config.Default(home)
	if err := migrate(ctx, settings, store.Folder(home.Store())); err != nil {
		return err
	}
	state, err := sqldb.Connect(statePart.in(settings))
	if err != nil {
		return err
	}
	_, err = state.ExecContext(ctx, `UPDATE step_leases SET expires = 0; UPDATE state_holders SET expires = 0;
		UPDATE step_results SET status = 'success' WHERE dag = '' AND task = 'leader'`)
	return errors.Join(err, state.Close())
}

// moveIn ends with the one step that makes the folder a home.
func moveIn(staged, home config.Home) error {
	parts, err := os.ReadDir(string(staged))
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := os.Rename(staged.Resolve(part.Name()), home.Resolve(part.Name())); err != nil {
			return err
		}
	}
	if err := store.SyncDir(string(home)); err != nil {
		return err
	}
	if err := os.Remove(string(staged)); err != nil {
		return err
	}
	return store.SyncDir(string(home))
}

// shipLogs does what the original's servers had yet to. Nothing in the home knows
// of them, so a month could otherwise be closed without their last beacons.
func shipLogs(ctx context.Context, home config.Home, progress io.Writer) error {
	settings, err := config.Load(string(home))
	if err != nil {
		return err
	}
	server := adserve.Server{Config: settings, Store: store.Folder(home.Store()), Log: slog.New(slog.NewTextHandler(progress, nil))}
	if err := server.ShipLeft(ctx); !errors.Is(err, snapshot.ErrNone) { // then nothing has been served
		return err
	}
	return nil
}
