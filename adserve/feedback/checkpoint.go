package feedback

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/snapshot"
)

const (
	checkpointVersion = 1
	// A checkpoint is made after so many rounds, and when the server's own files have left its disk.
	checkpointRounds = 20
)

// checkpoint is the last that a server heard from the fleet, for a start while the store is down.
type checkpoint struct {
	Version int         `json:"version"`
	ID      fleet.ID    `json:"id"`
	Place   place       `json:"place"`
	Ledger  fleet.Tally `json:"ledger"`
	// Own is the part of the ledger that is from the server's unshipped files.
	Own map[string]fleet.Tally `json:"own"`
}

func (l *Loop) save() error {
	l.mu.Lock()
	if l.newerCheckpoint {
		l.mu.Unlock()
		return nil
	}
	l.view.mu.Lock()
	c := checkpoint{Version: checkpointVersion, ID: l.ID, Place: l.place, Ledger: l.view.ledger.Tally(), Own: map[string]fleet.Tally{}}
	for name := range l.own {
		if file := l.view.unshipped[name]; file != nil {
			var copied fleet.Tally
			copied.Add(file.tally)
			c.Own[name] = copied
		}
	}
	l.view.mu.Unlock()
	l.mu.Unlock()
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return renameio.WriteFile(l.Checkpoint, text, 0o600, renameio.WithTempDir(filepath.Dir(l.Checkpoint)))
}

// restore makes the first view. Without a checkpoint the server has no share,
// and serves no line with a goal until it hears from the fleet. The caller holds mu.
func (l *Loop) restore(s *snapshot.Snapshot) {
	l.view = newView(l.Now())
	var c checkpoint
	text, err := os.ReadFile(l.Checkpoint)
	if err == nil {
		err = frame.DecodeJSON(text, checkpointVersion, &c)
	}
	l.newerCheckpoint = errors.Is(err, frame.ErrNewer)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			l.Log.Warn("cannot read the counts that were kept on this disk", "file", l.Checkpoint, "error", err)
		}
		return
	}
	l.place, l.earlierRun = c.Place, []fleet.ID{c.ID}
	l.view.ledger.AddSettled(s, c.Ledger, 1)
	for name, tally := range c.Own {
		if l.own[name] != nil { // it is being read from its start, and guessed from
			l.view.ledger.AddSettled(s, tally, -1-l.place.others())
		}
	}
}
