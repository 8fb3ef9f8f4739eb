package main

import (
	"database/sql"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/reference"
	"example.com/sprocket/internal/config"
)

const (
	exampleCatalog = "../../fixtures/example/catalog"
	exampleLog     = "../../fixtures/example/logs/june.csv"
)

var backfillExample = []string{"backfill", "--from", "2026-05-31", "--to", "2026-06-03"}

// installation runs real processes on a home.
type installation struct {
	*testing.T
	home config.Home
}

func exampleInstallation(t *testing.T) installation {
	in := installation{t, config.Home(filepath.Join(t.TempDir(), "home"))}
	in.run("catalog", "import", exampleCatalog)
	in.run("logs", "import", exampleLog)
	// So little that every hour is shuffled.
	require.NoError(t, os.WriteFile(in.home.Settings(), []byte("warehouse: {task_memory: 16kB}"), 0o666))
	return in
}

func (in installation) command(args ...string) *exec.Cmd {
	return exec.CommandContext(in.Context(), "sprocket", append([]string{"--home", string(in.home)}, args...)...)
}

func (in installation) run(args ...string) string {
	out, err := in.command(args...).CombinedOutput()
	assert.NoError(in, err, "%s", out)
	return string(out)
}

// addRound imports the example once more under other ids, which adds as much again to every table.
func (in installation) addRound() {
	text, err := os.ReadFile(exampleLog)
	require.NoError(in, err)
	lines := strings.SplitAfter(string(text), "\n")
	prefix := filepath.Base(in.TempDir())
	for i := 1; i < len(lines)-1; i++ {
		cells := strings.SplitN(lines[i], ",", 3)
		lines[i] = cells[0] + "," + cells[1] + "," + prefix + cells[2]
	}
	path := filepath.Join(in.TempDir(), "round.csv")
	require.NoError(in, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o666))
	in.run("logs", "import", path)
}

// roundsSQL gives how many rounds are loaded, if every table of every shard says the same.
const roundsSQL = `
SELECT string_agg(DISTINCT rounds::VARCHAR, ' but ') FROM (
  SELECT sum(records) / 2445 AS rounds FROM ledger
  UNION ALL SELECT sum(impressions) / [248, 226, 190][network_id] FROM delivery GROUP BY network_id
  UNION ALL SELECT sum(impressions) / [248, 226, 190][network_id] FROM delivery_hourly GROUP BY network_id)`

func (in installation) rounds() string {
	_, rounds, _ := strings.Cut(strings.TrimSpace(in.run("sql", "--format", "csv", roundsSQL)), "\n")
	return rounds
}

// roundsInFile is rounds through any other client.
func (in installation) roundsInFile() (rounds string) {
	db, err := sql.Open("duckdb", "")
	require.NoError(in, err)
	defer db.Close()
	attach := "ATTACH '" + strings.ReplaceAll(in.home.Views(), "'", "''") + "' AS w (READ_ONLY); USE w;"
	assert.NoError(in, db.QueryRowContext(in.Context(), attach+roundsSQL).Scan(&rounds))
	return rounds
}

func TestKillingABackfillLeavesAWholeGeneration(t *testing.T) {
	t.Parallel()
	in := exampleInstallation(t)
	started := time.Now()
	in.run(backfillExample...)
	usual := time.Since(started)

	dice := rand.New(rand.NewPCG(1, 0))
	last := "1.0"
	for _, next := range []string{"2.0", "3.0", "4.0"} {
		in.addRound()
		// Each run gets a little further, and the last ones are killed as they publish.
		for life, loaded := usual/20, last; loaded != next; life += life / 8 {
			backfill := in.command(backfillExample...)
			require.NoError(t, backfill.Start())
			timer := time.AfterFunc(life+time.Duration(dice.Int64N(int64(life))), func() { _ = backfill.Process.Kill() })
			_ = backfill.Wait()
			timer.Stop()
			require.Contains(t, []string{last, next}, in.roundsInFile())
			loaded = in.rounds()
			require.Contains(t, []string{last, next}, loaded)
		}
		assert.Equal(t, next, in.roundsInFile())
		last = next
	}
	assert.Contains(t, in.run(backfillExample...), "Ran 0 tasks")
}

func TestBackfillsAtOnceShareTheWork(t *testing.T) {
	t.Parallel()
	in := exampleInstallation(t)
	var backfills sync.WaitGroup
	for range 3 {
		backfills.Go(func() { in.run(backfillExample...) })
	}
	backfills.Wait()
	require.NoError(t, reference.Compare(t.Context(), exampleCatalog, []string{exampleLog}, in.home.Views()))
	assert.Contains(t, in.run(backfillExample...), "Ran 0 tasks")
}

func TestQueriesNeverSeeHalfALoad(t *testing.T) {
	t.Parallel()
	in := exampleInstallation(t)
	in.run(backfillExample...)
	loaded := make(chan struct{})
	go func() {
		defer close(loaded)
		for range 3 {
			in.addRound()
			in.run(backfillExample...)
		}
	}()
	for loading := true; loading; {
		select {
		case <-loaded:
			loading = false
		default:
		}
		assert.Regexp(t, `^[1-4]\.0$`, in.rounds())
		assert.Regexp(t, `^[1-4]\.0$`, in.roundsInFile())
	}
	assert.Equal(t, "4.0", in.roundsInFile())
}

func TestAMovedHomeIsRepointedByTheNextCommand(t *testing.T) {
	t.Parallel()
	in := exampleInstallation(t)
	in.run(backfillExample...)
	for _, name := range []string{"it's [1] of * homes?", "impressions=5"} {
		moved := config.Home(filepath.Join(t.TempDir(), name))
		require.NoError(t, os.Rename(string(in.home), string(moved)))
		in.home = moved
		in.run("catalog", "export", t.TempDir())
		assert.Equal(t, "1.0", in.roundsInFile())
		assert.Equal(t, "1.0", in.rounds())
		assert.Contains(t, in.run(backfillExample...), "Ran 0 tasks")
	}
}
