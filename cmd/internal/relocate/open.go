package relocate

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// OpenPlace returns the place for backups that a folder's path or an s3:// URL
// names. Without an endpoint, a URL is on the server of the home's store.
func OpenPlace(settings config.Config, name, endpoint string) (store.Store, error) {
	if !strings.HasPrefix(name, "s3://") {
		if strings.Contains(name, "://") || endpoint != "" {
			return nil, errors.New("a place is a folder, or s3://BUCKET/PREFIX with an --endpoint")
		}
		return openFolder(settings.Home, name)
	}
	own := settings.Store.S3
	if !own.IsSet() && endpoint == "" {
		return nil, errors.New("--endpoint is missing: name the server of the bucket")
	}
	place, err := own.At(name, endpoint)
	if err != nil {
		return nil, err
	}
	if own.IsSet() && own.Overlaps(place) {
		return nil, fmt.Errorf("%s overlaps the home's own store: name another bucket or prefix", name)
	}
	settings.Store.S3 = place
	return store.Open(settings)
}

func openFolder(home config.Home, name string) (store.Store, error) {
	dir, err := realPath(name)
	if err != nil {
		return nil, err
	}
	for _, part := range []string{string(home), home.Store(), home.DAGs()} { // either may be a link
		if part, err = realPath(part); err != nil {
			return nil, err
		}
		if relative, err := filepath.Rel(part, dir); err == nil && filepath.IsLocal(relative) {
			return nil, fmt.Errorf("%s is in the home: keep backups outside it", name)
		}
	}
	return store.Folder(dir), nil
}

// realPath follows the links in as much of a path as exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	found, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	parent, err := realPath(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
