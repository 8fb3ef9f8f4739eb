package erase

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/formats/textlog"
	"example.com/sprocket/formats/viewer"
)

// Named is viewers as somebody gave them.
type Named struct {
	IDs    []string
	Hashes []uint64
}

const (
	idColumn = iota
	hashColumn
)

// Read adds the viewers in a sheet that has the column viewer_id, viewer_hash or both.
func (n *Named) Read(source io.Reader, name string) error {
	reader, err := sheet.NewReader(source, name, []sheet.Column{idColumn: {Name: "viewer_id"}, hashColumn: {Name: "viewer_hash"}})
	if err != nil {
		return err
	}
	for row, err := range reader.Rows() {
		if err != nil {
			return err
		}
		if row.IsHeader() { // below which hashes might be taken for ids
			return &sheet.Problem{File: name, Line: row.Line, Cause: errors.New("this is another header, unlike the first: give each list as a file of its own")}
		}
		id, err := row.Exact(idColumn)
		if err != nil {
			return row.Problem(idColumn, err)
		}
		if id != "" {
			n.IDs = append(n.IDs, strings.Clone(id))
		}
		if cell := row.Cell(hashColumn); !cell.Empty() {
			if err := n.AddHash(cell); err != nil {
				return row.Problem(hashColumn, err)
			}
		}
	}
	return nil
}

// AddHash adds a hash as tables show it.
func (n *Named) AddHash(cell sheet.Cell) error {
	hash, err := textlog.ParseViewerHash(cell)
	if err == nil && hash == 0 {
		err = errors.New("zeros stand for no viewer")
	}
	n.Hashes = append(n.Hashes, hash)
	return err
}

// Request asks to erase the viewers, whose ids are hashed under a key.
func (n *Named) Request(key viewer.Key, author, reason string) (Request, error) {
	r := Request{Hashes: slices.Clone(n.Hashes), IDs: n.IDs, Author: author, Reason: reason}
	for _, id := range n.IDs {
		if id == "" {
			return Request{}, errors.New("a viewer's id cannot be empty")
		}
		r.Hashes = append(r.Hashes, key.Hash(id))
	}
	if len(r.Hashes) == 0 {
		return Request{}, errors.New("name a viewer to erase")
	}
	lower := strings.ToLower(reason)
	if slices.ContainsFunc(n.IDs, func(id string) bool { return strings.Contains(lower, strings.ToLower(id)) }) ||
		slices.ContainsFunc(r.Hashes, func(hash uint64) bool { return strings.Contains(lower, fmt.Sprintf("%016x", hash)) }) {
		return Request{}, errors.New("the reason is kept for good, so it must not hold a viewer's id or hash")
	}
	return r, nil
}
