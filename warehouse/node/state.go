package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/google/renameio/v2"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/generation"
)

const (
	version  = 1
	stateKey = "switched.json"
	lockKey  = "copying.lock"
)

// state is what a node last switched to. Replacing its file is the switch.
type state struct {
	Version int `json:"version"`
	// Scope is the settings under which the files were chosen.
	Scope     string                               `json:"scope"`
	Number    int64                                `json:"generation"`
	Manifests map[generation.Shard]string          `json:"manifests"`
	Holds     map[generation.Shard]generation.Hold `json:"holds,omitempty"`
	Kept      generation.Horizons                  `json:"kept,omitzero"`
	// Purges is the generation's when the node last deleted all that it does not need.
	Purges int64 `json:"purges,omitzero"`
	// Retired says since when each other file on the disk has not been needed.
	Retired map[string]time.Time `json:"retired,omitempty"`
}

func (n *Node) scope() string {
	s3 := n.Settings.Store.S3
	return fmt.Sprint(s3.Bucket, "/", s3.Prefix, " ", n.Settings.Node)
}

// readState takes a damaged file for none, as the next copy writes it anew.
func (n *Node) readState() (s state, _ error) {
	text, err := os.ReadFile(n.Local.Path(stateKey))
	if err == nil {
		err = frame.DecodeJSON(text, version, &s)
	}
	if errors.Is(err, frame.ErrNewer) {
		return state{}, fmt.Errorf("%s: %w", n.Local.Path(stateKey), err)
	}
	if err != nil {
		s = state{}
	}
	return s, nil
}

func (n *Node) writeState(s state) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(n.Local.Path(stateKey), text, 0o666, renameio.WithTempDir(string(n.Local))); err != nil {
		return err
	}
	return store.SyncDir(string(n.Local))
}

// generation is the empty one if the node's settings have changed since the switch.
func (s state) generation(n *Node) generation.Generation {
	if s.Scope != n.scope() {
		return generation.Generation{}
	}
	return generation.Generation{Number: s.Number, Manifests: s.Manifests, Holds: s.Holds, Kept: s.Kept}
}

// same compares manifests too, since a warehouse that is rebuilt counts from 1 again.
func same(a, b generation.Generation) bool {
	return a.Number == b.Number && maps.Equal(a.Manifests, b.Manifests)
}
