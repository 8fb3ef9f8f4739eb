package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/sprocket/formats/textlog"
)

// CheckRejects reports why a path cannot take the rejects of some inputs: it is
// one of them, or holds something other than rejects to add to.
func CheckRejects(path string, inputs []string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(info, other) {
			return fmt.Errorf("%s is being imported, so it cannot take the rejects too: name another file", path)
		}
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = leadIn(file, info.Size())
	return err
}

// leadIn returns what must come between a file's content and more rejects.
func leadIn(file *os.File, size int64) (string, error) {
	header := textlog.RejectsHeader()
	if size == 0 {
		return header, nil
	}
	start, end := make([]byte, min(size, int64(len(header)))), make([]byte, 1)
	if _, err := file.ReadAt(start, 0); err != nil {
		return "", err
	}
	if string(start) != header {
		return "", fmt.Errorf("%s exists, and is not a file of rejects to add to: name another file", file.Name())
	}
	if _, err := file.ReadAt(end, size-1); err != nil || end[0] == '\n' {
		return "", err
	}
	return "\n", nil
}

// appendRejects durably adds the spilled rows to a file, or leaves it as it was.
func appendRejects(ctx context.Context, path string, spill *os.File) error {
	// For its owner alone, as rows hold viewers' ids in the clear.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	lock := flock.New(path) // against another import with the same rejects
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	info, err := file.Stat()
	if err != nil {
		return err
	}
	lead, err := leadIn(file, info.Size())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.MultiReader(strings.NewReader(lead), io.NewSectionReader(spill, 0, math.MaxInt64)))
	if !info.Mode().IsRegular() { // such as /dev/null
		return err
	}
	if err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	return file.Sync()
}
