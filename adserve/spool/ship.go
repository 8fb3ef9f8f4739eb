package spool

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/store"
)

const (
	// arrivalBytes of files make one arrival at most, which is sealed in memory.
	arrivalBytes = 8 * fileSize
	// blockRecords keeps the sealing of a block to about a millisecond.
	blockRecords = 16 << 10
	// After restRecords, sealing sleeps. Merely yielding would not do: Go looks
	// for network input only when it has nothing to run, or every 10 ms.
	restRecords = 2 << 10
)

// Shipper seals files into segments, files those in a store, and only then
// deletes the files. If it dies in between, the records are shipped again and the
// pipeline finds them to be duplicates. It is for one goroutine.
type Shipper struct {
	Store store.Store
	// Check says why nothing should be sent to the store now. It is asked before
	// any work is done, and only if there is something to send.
	Check func(context.Context) error
	Log   *slog.Logger
	// ExpireAfter is the warehouse's setting, for the files' tallies.
	ExpireAfter time.Duration

	content bytes.Buffer
}

// Ship sends all that has been appended to a server's log.
func (s *Shipper) Ship(ctx context.Context, l *Log, server string) error {
	if l.empty() {
		return nil
	}
	if err := s.Check(ctx); err != nil {
		return err
	}
	paths, closeErr := l.seal()
	shipped, err := s.ship(ctx, paths, server)
	l.forget(shipped)
	return errors.Join(closeErr, err)
}

// Adopt sends what a server left in its log's folder, unless it is running.
func (s *Shipper) Adopt(ctx context.Context, dir, server string) error {
	runs, _ := runsIn(dir, "")
	if paths, err := FilesIn(dir); len(paths)+len(runs) == 0 {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	if err := s.Check(ctx); err != nil {
		return err
	}
	lock := lockOf(dir)
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	paths, err := FilesIn(dir)
	if err == nil {
		_, err = s.ship(ctx, paths, server)
	}
	if err == nil {
		err = s.closeAccounts(ctx, dir, "")
	}
	return err
}

// ship returns how many of the files, from the first, it has done with.
func (s *Shipper) ship(ctx context.Context, paths []string, server string) (done int, err error) {
	for done < len(paths) && err == nil {
		var taken int
		taken, err = s.shipArrival(ctx, paths[done:], server)
		done += taken
	}
	return done, err
}

func (s *Shipper) shipArrival(ctx context.Context, paths []string, server string) (taken int, err error) {
	batch := journal.NewMemoryBatch()
	defer batch.Close()
	sealer := sealer{writer: batch.NewWriter(), probes: batch.Probes().NewWriter(), expireAfter: s.ExpireAfter}
	source := journal.Source{Kind: journal.Server, Name: server}
	var read []string
	for size := 0; taken < len(paths) && size < arrivalBytes; taken++ {
		if err := errors.Join(ctx.Err(), s.load(paths[taken])); err != nil {
			return 0, err
		}
		size += s.content.Len()
		sealer.tally, sealer.entries = fleet.Tally{}, 0
		damaged, err := readEntries(s.content.Bytes(), sealer.add)
		if err != nil {
			s.Log.Error("a log file cannot be read, and is left where it is", "file", paths[taken], "error", err)
			continue
		}
		if damaged > 0 {
			s.Log.Warn("passed over a torn or damaged part of the log", "file", paths[taken], "bytes", damaged)
		}
		if sealer.entries > 0 {
			source.Spooled = append(source.Spooled, journal.Spooled{Name: nameOf(paths[taken]), Run: runOf(paths[taken]), Entries: sealer.entries})
		}
		if read = append(read, paths[taken]); !sealer.tally.Empty() {
			source.Files = append(source.Files, nameOf(paths[taken]))
			if err := fleet.PutTally(ctx, s.Store, nameOf(paths[taken]), sealer.tally); err != nil {
				return 0, err
			}
		}
	}
	if err := errors.Join(sealer.writer.Flush(), sealer.probes.Flush()); err != nil {
		return 0, err
	}
	if _, err := batch.Commit(ctx, s.Store, source); err != nil {
		return 0, err
	}
	for _, path := range read {
		if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
			err = errors.Join(err, removeErr)
		}
	}
	return taken, err
}

// load takes a file that someone has deleted as empty, so that it holds up no other.
func (s *Shipper) load(path string) error {
	s.content.Reset()
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		s.Log.Error("a log file is gone before it was shipped", "file", path)
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	s.content.Grow(fileSize + bytes.MinRead)
	_, err = s.content.ReadFrom(f)
	return err
}

// sealer turns entries into blocks without keeping requests waiting.
type sealer struct {
	writer, probes *journal.Writer
	record         adlog.Record
	records        int

	expireAfter time.Duration

	// Of the present file.
	tally   fleet.Tally
	entries int64
}

func (s *sealer) add(rows []byte) error {
	s.entries++
	for len(rows) > 0 {
		var ok bool
		if rows, ok = s.record.ReadRow(rows); !ok {
			return errors.New("an entry holds an impossible record")
		}
		writer := s.writer
		if s.record.IsProbe() {
			writer = s.probes
		}
		if err := writer.Add(&s.record); err != nil {
			return err
		}
		s.tally.Count(&s.record, s.expireAfter)
		if s.records++; s.records%restRecords == 0 {
			time.Sleep(100 * time.Microsecond)
		}
		if s.records%blockRecords == 0 {
			if err := s.writer.Cut(); err != nil {
				return err
			}
		}
	}
	return nil
}
