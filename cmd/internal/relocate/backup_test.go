package relocate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/arrivals"
)

// site is a home and its place for backups.
type site struct {
	*testing.T
	settings     config.Config
	files, place store.Folder
}

func newSite(t *testing.T) site {
	t.Parallel()
	settings := config.Default(config.Home(t.TempDir()))
	s := site{t, settings, store.Folder(settings.Home.Store()), store.Folder(t.TempDir())}
	require.NoError(t, migrate(t.Context(), settings, s.files))
	return s
}

// put stores bytes that do not compress.
func (s site) put(key string, size int) string {
	var seed [32]byte
	copy(seed[:], key)
	content := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(content)
	require.NoError(s, store.Put(s.Context(), s.files, key, content))
	return string(content)
}

func (s site) backUp(files store.Store) (sent int64) {
	_, sent, err := Backup(s.Context(), s.settings, files, s.place, io.Discard)
	require.NoError(s, err)
	return sent
}

// restored returns the store of the latest backup, by key.
func (s site) restored() map[string]string {
	home := config.Home(s.TempDir())
	_, err := Restore(s.Context(), s.place, 0, home, io.Discard)
	require.NoError(s, err)
	files, content := store.Folder(home.Store()), map[string]string{}
	for info, err := range files.List(s.Context(), ".") {
		require.NoError(s, err)
		text, err := store.Get(s.Context(), files, info.Key)
		require.NoError(s, err)
		content[info.Key] = string(text)
	}
	return content
}

// watched tells of each operation before it is done, and fails it with any error.
type watched struct {
	store.Store
	before func(operation string) error
}

func (w watched) Open(ctx context.Context, key string) (store.File, error) {
	if err := w.before("open " + key); err != nil {
		return nil, err
	}
	return w.Store.Open(ctx, key)
}

func (w watched) Create(ctx context.Context, key string) (store.Writer, error) {
	if err := w.before("create " + key); err != nil {
		return nil, err
	}
	return w.Store.Create(ctx, key)
}

func (w watched) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	if err := w.before("list " + folder); err != nil {
		return func(yield func(store.Info, error) bool) { yield(store.Info{}, err) }
	}
	return w.Store.List(ctx, folder)
}

var errDead = errors.New("dead")

// dyingAt fails the nth operation and all after it.
func dyingAt(n int64, files store.Store) watched {
	var count atomic.Int64
	return watched{files, func(string) error {
		if count.Add(1) >= n {
			return errDead
		}
		return nil
	}}
}

func TestASecondBackupCostsWhatChanged(t *testing.T) {
	s := newSite(t)
	want := map[string]string{"logs/large": s.put("logs/large", 2*largePiece+1), "logs/empty": s.put("logs/empty", 0), "logs/exact": s.put("logs/exact", largePiece)}
	assert.Greater(t, s.backUp(s.files), int64(3*largePiece))

	want["logs/new"] = s.put("logs/new", 1000)
	var opened []string
	sent := s.backUp(watched{s.files, func(operation string) error {
		if strings.HasPrefix(operation, "open logs/") && !strings.Contains(operation, "journal") {
			opened = append(opened, operation)
		}
		return nil
	}})
	assert.Equal(t, []string{"open logs/new"}, opened)
	assert.Less(t, sent, int64(4000))
	assert.Equal(t, want, s.restored())
}

func TestAKeyThatWasWrittenAgainIsReadAgain(t *testing.T) {
	s := newSite(t)
	require.NoError(t, store.Put(t.Context(), s.files, "warehouse/file", []byte("one")))
	s.backUp(s.files)
	require.NoError(t, s.files.Delete(t.Context(), "warehouse/file"))
	require.NoError(t, store.Put(t.Context(), s.files, "warehouse/file", []byte("two")))
	s.backUp(s.files)
	assert.Equal(t, "two", s.restored()["warehouse/file"])
}

func TestABackupThatDiesLeavesTheOneBefore(t *testing.T) {
	s := newSite(t)
	want := map[string]string{"logs/old": s.put("logs/old", 100)}
	s.backUp(s.files)
	for n := int64(1); ; n++ {
		key := fmt.Sprint("logs/", n)
		content := s.put(key, 100)
		if _, _, err := Backup(t.Context(), s.settings, s.files, dyingAt(n, s.place), io.Discard); err == nil {
			want[key] = content
			break
		}
		require.Equal(t, want, s.restored())
		require.NoError(t, s.files.Delete(t.Context(), key))
	}
	assert.Equal(t, want, s.restored())
}

func TestARestoreThatDiesLeavesNoHome(t *testing.T) {
	s := newSite(t)
	s.put("logs/file", 100)
	s.backUp(s.files)
	home := config.Home(t.TempDir())
	for n := int64(1); ; n++ {
		dying := dyingAt(n, s.place)
		_, err := Restore(t.Context(), watched{dying, func(string) error {
			if begun, _ := os.ReadDir(string(home)); len(begun) > 0 { // what a kill would leave
				_, err := config.Load(string(home))
				assert.ErrorContains(t, err, "has not finished")
			}
			return nil
		}}, 0, home, io.Discard)
		if err == nil {
			return
		}
		require.ErrorIs(t, err, errDead)
		left, err := os.ReadDir(string(home))
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestDamageToAnyFileOfABackupStopsItsRestore(t *testing.T) {
	s := newSite(t)
	want := s.put("logs/file", 100)
	s.backUp(s.files)
	require.NoError(t, filepath.WalkDir(string(s.place), func(path string, found fs.DirEntry, err error) error {
		if err != nil || found.IsDir() {
			return err
		}
		whole, err := os.ReadFile(path)
		require.NoError(t, err)
		flipped := append([]byte{}, whole...)
		flipped[len(flipped)-4] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:len(whole)/2]} {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			_, err := Restore(t.Context(), s.place, 0, config.Home(t.TempDir()), io.Discard)
			assert.ErrorIs(t, err, errDamaged, path)
		}
		return os.WriteFile(path, whole, 0o600)
	}))

	require.NoError(t, s.place.Delete(t.Context(), pieceKey(sumOf([]byte(want)))))
	s.backUp(s.files)
	assert.Equal(t, want, s.restored()["logs/file"], "the next backup replaces a piece that is gone")
}

func TestWhatComesAfterThePointIsLeftOut(t *testing.T) {
	s := newSite(t)
	arrive := func(number int) {
		s.put(fmt.Sprint("logs/segment-", number), 10)
		entry := fmt.Appendf(nil, `{"version": 1, "segments": [{"key": "logs/segment-%d"}]}`, number)
		require.NoError(t, store.Put(t.Context(), s.files, fmt.Sprintf("logs/journal/000000/%010d.json", number), entry))
	}
	settle := func(number int64) { require.NoError(t, (&fleet.Settled{Number: number}).Publish(t.Context(), s.files)) }
	arrive(1)
	settle(1)
	s.put("fleet/tallies/settled-meanwhile.tally", 10)
	s.put("fleet/health/server.1", 10)

	settled := false
	s.backUp(watched{s.files, func(operation string) error {
		pinned, err := store.Pinned(t.Context(), s.files)
		switch {
		case operation == "list logs/pending" && !settled:
			settled = true
			settle(2)
			return s.files.Delete(t.Context(), "fleet/tallies/settled-meanwhile.tally")
		case operation == "list .":
			assert.True(t, pinned)
			arrive(2)
			s.put("warehouse/generations/0000000001.json", 10)
		}
		return err
	}})
	var keys []string
	for key := range s.restored() {
		keys = append(keys, key)
	}
	assert.ElementsMatch(t, []string{"logs/journal/000000/0000000001.json", "logs/segment-1", "fleet/settled/0000000001.json", "fleet/settled/0000000002.json"}, keys)
}

func TestABackupSaysWhichLogsItsHomeHadLost(t *testing.T) {
	for name, c := range map[string]struct{ deleted, lost string }{
		"a segment":                  {"logs/kept", "logs/kept"},
		"the file of a moved one":    {"logs/merged", "logs/merged"},
		"an entry that was indexed":  {"logs/journal/000000/0000000001.json", "entry 1 of logs/journal"},
		"the file that one has left": {"logs/moved", ""},
		"a withdrawn one":            {"logs/withdrawn", ""},
		"an expired one":             {"logs/expired", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			for _, key := range []string{"kept", "moved", "merged", "withdrawn", "expired"} {
				s.put("logs/"+key, 10)
			}
			const early, late adlog.Hour = 480_000, 490_000
			for i, entry := range []journal.Arrival{
				{Segments: []journal.Segment{{Key: "logs/expired", Hour: early}, {Key: "logs/kept", Hour: late}, {Key: "logs/moved", Hour: late}}},
				{Segments: []journal.Segment{{Key: "logs/withdrawn", Hour: late}}},
				{Withdraws: []journal.Withdrawn{{Number: 2, Hours: []adlog.Hour{late}}}},
				{Moves: []journal.Move{{Arrival: 1, Key: "logs/moved", Hour: late, To: journal.Place{File: "logs/merged"}}}},
				{Expires: journal.Hours{Before: late}},
			} {
				text, err := json.Marshal(entry)
				require.NoError(t, err)
				require.NoError(t, store.Put(t.Context(), s.files, fmt.Sprintf("logs/journal/000000/%010d.json", i+1), text))
				if i == 1 { // the run state is behind the rest
					index, err := arrivals.OpenHome(t.Context(), s.settings, s.files)
					require.NoError(t, err)
					require.NoError(t, errors.Join(index.Sync(t.Context()), index.Close()))
				}
			}
			require.NoError(t, s.files.Delete(t.Context(), c.deleted))
			head, _, err := Backup(t.Context(), s.settings, s.files, s.place, io.Discard)
			assert.Equal(t, c.lost, head.Lost.First)
			assert.Equal(t, c.lost != "", err != nil, err)
			assert.EqualValues(t, 1, head.Number)
		})
	}
}

func TestRestoredSettingsNameNoServerOfTheOriginals(t *testing.T) {
	s := newSite(t)
	const text = `
catalog: &db {mysql: "user:secret@tcp(db.example)/live"}
state: *db
store: {s3: {endpoint: "https://s3.example", bucket: live}}
node: {log_tables: false}
temporal: {address: "temporal.example:7233"}
cache: {memcached: ["cache.example:11211"]}
warehouse: {expire_after: 90m, task_memory: 16kB}
scheduler: {pools: {billing: 2}}
`
	require.NoError(t, os.WriteFile(s.settings.Home.Settings(), []byte(text), 0o644))
	s.backUp(s.files)
	home := config.Home(t.TempDir())
	_, err := Restore(t.Context(), s.place, 0, home, io.Discard)
	require.NoError(t, err)

	original, err := config.Load(string(s.settings.Home))
	require.NoError(t, err)
	got, err := config.Load(string(home))
	require.NoError(t, err)
	want := config.Default(home)
	want.Warehouse, want.Scheduler = original.Warehouse, original.Scheduler
	assert.Equal(t, want, got)
	kept, err := os.ReadFile(home.Resolve(originalSettings))
	require.NoError(t, err)
	assert.Equal(t, text, string(kept))
}

func TestSmallFilesSharePieces(t *testing.T) {
	s := newSite(t)
	var operations atomic.Int64
	place := watched{s.place, func(string) error { operations.Add(1); return nil }}
	costs := func() (backup, restore int64) {
		_, _, err := Backup(t.Context(), s.settings, s.files, place, io.Discard)
		require.NoError(t, err)
		backup = operations.Swap(0)
		_, err = Restore(t.Context(), place, 0, config.Home(t.TempDir()), io.Discard)
		require.NoError(t, err)
		return backup, operations.Swap(0)
	}
	_, bare := costs()

	want := map[string]string{}
	require.NoError(t, os.MkdirAll(s.files.Path("small"), 0o750))
	for i := range 1000 {
		key := fmt.Sprint("small/", i)
		if want[key] = strings.Repeat(key, i%7); i < 100 { // more than one piece holds
			want[key] = fmt.Sprintf("%*d", smallFile, i)
		}
		require.NoError(t, os.WriteFile(s.files.Path(key), []byte(want[key]), 0o600))
	}
	backup, restore := costs()
	assert.Less(t, backup, int64(25))
	assert.Less(t, restore-bare, int64(15))

	delete(want, "small/500")
	require.NoError(t, s.files.Delete(t.Context(), "small/500"))
	want["small/5000"] = s.put("small/5000", 10)
	s.backUp(watched{s.files, func(operation string) error {
		if strings.HasPrefix(operation, "open small/") {
			assert.Equal(t, "open small/5000", operation)
		}
		return nil
	}})
	assert.Equal(t, want, s.restored())
}

func TestALostPieceTakesNoneOfItsFilesFromTheNextBackup(t *testing.T) {
	s := newSite(t)
	want := map[string]string{"logs/a": s.put("logs/a", 100), "logs/b": s.put("logs/b", 100), "logs/c": s.put("logs/c", 0)}
	s.backUp(s.files)
	require.NoError(t, s.place.Delete(t.Context(), pieceKey(sumOf([]byte(want["logs/a"]+want["logs/b"])))))
	_, err := Restore(t.Context(), s.place, 0, config.Home(t.TempDir()), io.Discard)
	require.ErrorIs(t, err, errDamaged)

	delete(want, "logs/a")
	require.NoError(t, s.files.Delete(t.Context(), "logs/a"))
	s.backUp(s.files)
	assert.Equal(t, want, s.restored())
}

func TestARunIsCutBeforeItIsTooLarge(t *testing.T) {
	files := []*entry{{Path: "a", Size: 4}, {Path: "b", Size: 6}, {Path: "c", Size: 1}, {Path: "d", Size: 10}}
	assert.Equal(t, [][]*entry{files[:2], files[2:3], files[3:]}, runsOf(files, 10))
}

// An erasure deletes shuffle files whether or not the store is pinned.
func TestAFileThatGoesAfterItIsListedIsLeftOut(t *testing.T) {
	s := newSite(t)
	want := map[string]string{"warehouse/a": s.put("warehouse/a", 10), "warehouse/z": s.put("warehouse/z", 10)}
	s.put("warehouse/small.arrows.s2", 10)
	s.put("warehouse/large.arrows.s2", smallFile+1)
	s.backUp(watched{s.files, func(operation string) error {
		if key, opens := strings.CutPrefix(operation, "open "); opens && strings.HasSuffix(key, ".arrows.s2") {
			return s.files.Delete(t.Context(), key)
		}
		return nil
	}})
	assert.Equal(t, want, s.restored())
}

// An erasure that found no pin goes on to replace a day's file, whose logs may have expired.
func TestADaysSampleIsTakenThoughAnErasureIsReplacingIt(t *testing.T) {
	s := newSite(t)
	const day, next = "forecast/days/day.sample", "forecast/days/day.sample.next"
	s.put(day, 10)
	clean := s.put(next, 10)
	var replace sync.Once
	s.backUp(watched{s.files, func(operation string) (err error) {
		if operation == "open "+day {
			replace.Do(func() {
				assert.NoError(t, errors.Join(s.files.Delete(t.Context(), day), store.Put(t.Context(), s.files, day, []byte(clean)), s.files.Delete(t.Context(), next)))
				err = fs.ErrNotExist // as between the first two
			})
		}
		return err
	}})
	assert.Equal(t, map[string]string{day: clean}, s.restored())
}

func TestEntriesBeyondALongGapAreKept(t *testing.T) {
	s, want := newSite(t), map[string]string{}
	for _, number := range []int{1, 1000} {
		key := fmt.Sprintf("logs/journal/000000/%010d.json", number)
		want[key] = `{"version": 1}`
		require.NoError(t, store.Put(t.Context(), s.files, key, []byte(want[key])))
	}
	head, _, err := Backup(t.Context(), s.settings, watched{s.files, func(operation string) error {
		assert.NotEqual(t, "list "+journalFolder, operation, "it is listed once, with all the rest")
		return nil
	}}, s.place, io.Discard)
	require.ErrorContains(t, err, "is not whole")
	assert.Equal(t, 998, head.Lost.Files)

	home := config.Home(t.TempDir())
	_, err = Restore(t.Context(), s.place, head.Number, home, io.Discard)
	require.NoError(t, err)
	for key := range want {
		assert.FileExists(t, store.Folder(home.Store()).Path(key))
	}
}
