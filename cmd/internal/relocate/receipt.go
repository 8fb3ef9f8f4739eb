package relocate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/zeebo/xxh3"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
)

const receiptVersion = 1

// receipt is all that a home has set out to send to one target, and may therefore
// replace there. It is written before anything is sent.
type receipt struct {
	Version int                        `json:"version"`
	Tables  map[string][]sqldb.Content `json:"tables"`
	Files   map[string]bool            `json:"files"`

	path string
}

func readReceipt(home config.Home, to config.Config) (*receipt, error) {
	s3 := to.Store.S3
	r := &receipt{Version: receiptVersion, Tables: map[string][]sqldb.Content{}, Files: map[string]bool{}}
	r.path = home.Resolve(fmt.Sprintf("copied-%016x.json", xxh3.HashString(s3.Endpoint+" "+s3.Bucket+" "+s3.Prefix)))
	text, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = frame.DecodeJSON(text, receiptVersion, r)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.path, err)
	}
	return r, nil
}

func (r *receipt) add(all databases, files *folder) error {
	for _, d := range all {
		for table, content := range d.want {
			if !slices.Contains(r.Tables[table], content) {
				r.Tables[table] = append(r.Tables[table], content)
			}
		}
	}
	for key := range files.sizes {
		r.Files[key] = true
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(r.path, text, 0o660)
}
