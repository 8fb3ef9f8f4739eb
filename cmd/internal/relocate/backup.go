package relocate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"example.com/sprocket/adserve"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
)

// backup is one that is being taken.
type backup struct {
	*sender
	settings config.Config
	files    store.Store
	// scratch is a home that holds the snapshots of the databases.
	scratch  config.Config
	progress io.Writer
	earlier  map[string]*entry // of the backup before, by path
	lost     Loss

	mu    sync.Mutex
	index map[string]*entry
}

// Backup adds a backup of a home, on which anything may be running, to a place.
// It returns the backup's head and how many bytes it had to send.
func Backup(ctx context.Context, settings config.Config, files, place store.Store, progress io.Writer) (_ Head, sent int64, err error) {
	if err := checkSource(settings); err != nil {
		return Head{}, 0, err
	}
	b := &backup{settings: settings, files: files, progress: progress, index: map[string]*entry{}}
	if b.earlier, err = lastIndex(ctx, place); err != nil {
		return Head{}, 0, err
	}
	if b.sender, err = newSender(ctx, place); err != nil {
		return Head{}, 0, err
	}
	release, err := b.makeScratch(ctx)
	if err != nil {
		return Head{}, 0, err
	}
	defer release()

	head := Head{Version: backupVersion, Time: time.Now().UTC().Truncate(time.Second)}
	if err := store.Pin(ctx, files, b.take); err != nil {
		return Head{}, 0, err
	}
	index := slices.AppendSeq(make([]*entry, 0, len(b.index)), maps.Values(b.index))
	slices.SortFunc(index, byPath)
	head.Files, head.Bytes, head.Lost = int64(len(index)), sizeOf(index), b.lost
	if head.Index, err = b.sendIndex(ctx, index); err == nil {
		err = head.publish(ctx, place)
	}
	if err == nil && head.Lost.Files > 0 { // all else is safe even so, as the loss may be for good
		err = fmt.Errorf("backup %d is made, but is not whole: the store has lost %v; put that back from an earlier backup, or backfill its date if it is the warehouse's", head.Number, head.Lost)
	}
	return head, b.sent.Load(), err
}

// checkSource keeps a mistyped folder, or a home that has lost its catalog, from becoming the latest backup.
func checkSource(settings config.Config) error {
	if settings.Datacenter.IsSet() {
		return errors.New("a datacenter has nothing that cannot be made again: back up a home of the centre")
	}
	if _, err := os.Stat(settings.Home.Catalog()); settings.Catalog.MySQL == "" && err != nil {
		return fmt.Errorf("there is no catalog to back up: %w", err)
	}
	return nil
}

// lastIndex returns the files of the latest backup. A damaged one only makes the next dearer.
func lastIndex(ctx context.Context, place store.Store) (map[string]*entry, error) {
	number, err := lastNumber(ctx, place)
	if err != nil || number == 0 {
		return nil, err
	}
	var index []*entry
	head, err := readHead(ctx, place, number)
	if err == nil {
		index, err = readIndex(ctx, place, head)
	}
	if err != nil && !errors.Is(err, errDamaged) {
		return nil, err
	}
	files := make(map[string]*entry, len(index))
	for _, e := range index {
		files[e.Path] = e
	}
	return files, nil
}

// makeScratch waits for any other backup of the home, and clears away what a killed one left.
func (b *backup) makeScratch(ctx context.Context) (release func(), err error) {
	dir := filepath.Join(b.settings.Home.Temp(), "backup")
	if err := os.MkdirAll(b.settings.Home.Temp(), 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	release = func() { _, _ = os.RemoveAll(dir), lock.Close() }
	b.scratch = config.Default(config.Home(dir))
	if err = errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err == nil {
		// So both have the same tables, and a newer schema is refused.
		err = errors.Join(migrate(ctx, b.settings, b.files), migrate(ctx, b.scratch, b.files))
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// take reads each part before all that it may speak of. Whatever a part names was
// then already there, and the pin has kept it. What is read later may be further on, as
// after a crash, and the next run makes good the difference.
func (b *backup) take(ctx context.Context) error {
	// A server deletes a file of its log only once the journal has it.
	unshipped, err := adserve.Unshipped(b.settings.Home)
	if err != nil {
		return err
	}
	if err := b.addLocal(ctx, b.settings.Home, largePiece, unshipped...); err != nil {
		return err
	}
	if err := b.snapshot(ctx, statePart); err != nil {
		return err
	}
	point, err := b.cutStore(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(b.snapshot(ctx, catalogPart), b.snapshot(ctx, usersPart), b.addOwnFiles(ctx)); err != nil {
		return err
	}

	if err := b.addStore(ctx, point); err != nil {
		return err
	}
	if b.lost, err = b.findLoss(ctx, point); err != nil {
		return err
	}
	home := b.scratch.Home
	return b.addLocal(ctx, home, smallPiece, home.State(), home.Catalog(), home.Users())
}

func (b *backup) snapshot(ctx context.Context, part databasePart) error {
	source, err := sqldb.Connect(part.in(b.settings))
	if err != nil {
		return err
	}
	defer source.Close()
	file := part.in(b.scratch).File
	if err := source.Snapshot(ctx, file); err != nil {
		return fmt.Errorf("read %s: %w", filepath.Base(file), err)
	}
	return nil
}

// addOwnFiles takes what the user has written.
func (b *backup) addOwnFiles(ctx context.Context) error {
	home := b.settings.Home
	paths := []string{home.Settings()}
	if geo := b.settings.Serve.GeoDatabase; filepath.IsLocal(geo) {
		paths = append(paths, home.Resolve(geo))
	}
	definitions := store.Folder(home.DAGs())
	for info, err := range definitions.List(ctx, ".") {
		if err != nil {
			return err
		}
		paths = append(paths, definitions.Path(info.Key))
	}
	return b.addLocal(ctx, home, smallPiece, paths...)
}

// addLocal takes those of some files in a home that are still there.
func (b *backup) addLocal(ctx context.Context, home config.Home, pieceSize int64, paths ...string) error {
	return each(ctx, paths, func(ctx context.Context, path string) error {
		if err := b.addLocalFile(ctx, home, pieceSize, path); err != nil {
			if _, statErr := os.Stat(path); !errors.Is(statErr, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}

func (b *backup) addLocalFile(ctx context.Context, home config.Home, pieceSize int64, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		b.mu.Lock()
		defer b.mu.Unlock()
		fmt.Fprintf(b.progress, "sprocket: warning: %s is left out: it is no file, or a link to a folder\n", path)
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	relative, err := filepath.Rel(string(home), path)
	if err != nil {
		return err
	}
	e := &entry{Path: filepath.ToSlash(relative), Size: info.Size(), Mode: info.Mode().Perm()}
	if err := b.sendFile(ctx, e, file, pieceSize); err != nil {
		return err
	}
	b.add(e)
	return nil
}

func (b *backup) add(e *entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.index[e.Path] = e
}
