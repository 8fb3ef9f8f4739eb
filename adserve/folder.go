package adserve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"

	"example.com/sprocket/internal/store"
)

// What a server's folder holds.
const (
	lockFile       = "lock"
	logFolder      = "log"
	snapshotFolder = "snapshot"
	countsFile     = "counts.json"
)

// A name is a folder's, and part of segments' keys.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// CheckName says what is wrong with a server's name.
func CheckName(name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%q is not a server's name: use up to 64 letters, digits, dots and hyphens", name)
	}
	return nil
}

// folder is one server's own, for as long as it holds the lock.
type folder struct {
	name, path string
	lock       *flock.Flock
}

func (f folder) log() string { return filepath.Join(f.path, logFolder) }

var errTaken = errors.New("a server of that name is running")

// claimFolder takes the folder of a name, or of the first default name that is free.
func claimFolder(servers, name string) (folder, error) {
	if name == "" {
		for n := 1; ; n++ {
			if f, err := claimFolder(servers, fmt.Sprint("server-", n)); !errors.Is(err, errTaken) {
				return f, err
			}
		}
	}
	if err := CheckName(name); err != nil {
		return folder{}, err
	}
	f := folder{name: name, path: filepath.Join(servers, name)}
	if err := os.MkdirAll(f.path, 0o750); err != nil {
		return folder{}, err
	}
	if err := errors.Join(store.SyncDir(servers), store.SyncDir(filepath.Dir(servers))); err != nil {
		return folder{}, err
	}
	f.lock = flock.New(filepath.Join(f.path, lockFile))
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("%s: %w", name, errTaken)
	}
	if err == nil {
		f.tidy()
	}
	return f, err
}

// tidy removes the replacements of files that a killed server was writing, whose names start with a dot.
func (f folder) tidy() {
	for _, dir := range []string{f.path, filepath.Join(f.path, snapshotFolder)} {
		entries, _ := os.ReadDir(dir) // any that stay do no harm
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
	}
}
