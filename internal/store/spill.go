package store

import (
	"errors"
	"os"
)

// Spill opens a temporary file in a local folder. It has no name, so its space
// comes back when it is closed, however the process ends.
func Spill(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
