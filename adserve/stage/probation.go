package stage

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/snapshot"
)

const (
	probationFile, probationVersion = "probation.json", 1
	// probationFor is how long a run must last on a release to clear it.
	probationFor = 10 * time.Minute
	// fatalDeaths allows that one may be chance.
	fatalDeaths = 2
)

// probation catches a release that kills the whole process, when no other server
// is there to see it. It is a file that only a death leaves behind. A server that
// cannot write it goes without, as it does without the last good snapshot beside it.
type probation struct {
	Version int              `json:"version"`
	Release snapshot.Release `json:"release"`
	Deaths  int              `json:"deaths"`

	path  string
	since time.Time // zero unless a release is on probation
}

// resume counts the death of the last run, if that left a file. It goes without one that is newer.
func (p *probation) resume(folder string) error {
	path := filepath.Join(folder, probationFile)
	text, err := os.ReadFile(path)
	if err == nil {
		err = frame.DecodeJSON(text, probationVersion, p)
	}
	if errors.Is(err, frame.ErrNewer) {
		return fmt.Errorf("%s: %w", path, err)
	}
	if p.path = path; err == nil {
		p.Deaths++
		p.begin(p.Release)
	}
	return nil
}

// begin comes before a release has its first request.
func (p *probation) begin(release snapshot.Release) {
	if release != p.Release {
		p.Deaths = 0
	}
	p.Version, p.Release, p.since = probationVersion, release, time.Now()
	if text, err := json.Marshal(p); err == nil && p.path != "" {
		_ = renameio.WriteFile(p.path, text, 0o600, renameio.WithTempDir(filepath.Dir(p.path)))
	}
}

// verdict returns a [fault] or nil. It ends a probation that has been served.
func (p *probation) verdict() error {
	switch {
	case p.since.IsZero():
	case time.Since(p.since) > probationFor:
		p.end()
	case p.Deaths >= fatalDeaths:
		return fault(fmt.Sprintf("it died %d times on it", p.Deaths))
	}
	return nil
}

func (p *probation) end() {
	*p = probation{path: p.path}
	_ = os.Remove(p.path)
}
