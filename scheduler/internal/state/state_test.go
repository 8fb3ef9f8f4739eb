package state

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler/internal/fair"
)

func hour(task string, n int64) Key { return Key{"dag", task, n * 3600, (n + 1) * 3600} }

var step = hour("reduce", 0)

func open(t *testing.T, source sqldb.Source, locks string) *State {
	t.Helper()
	s, err := Open(t.Context(), source, locks, time.Hour)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// pair runs a test on two holders on one machine, for each kind of database.
func pair(t *testing.T, test func(t *testing.T, a, b *State)) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		locks := t.TempDir()
		test(t, open(t, source, locks), open(t, source, locks))
	})
}

func get(t *testing.T, s *State, key Key) Record {
	t.Helper()
	record, err := s.Get(t.Context(), key)
	require.NoError(t, err)
	return record
}

func claim(t *testing.T, s *State, key Key) *Lease {
	t.Helper()
	lease, err := s.Claim(t.Context(), key, get(t, s, key), nil, func() {})
	require.NoError(t, err)
	return lease
}

func put(t *testing.T, s *State, key Key, result string) {
	t.Helper()
	require.NoError(t, claim(t, s, key).Finish(t.Context(), Commit{Result: []byte(result)}))
}

func expireLeases(t *testing.T, s *State) {
	t.Helper()
	for _, table := range []string{"step_leases", "state_holders"} {
		_, err := s.db.ExecContext(t.Context(), `UPDATE `+table+` SET expires = 0`)
		require.NoError(t, err)
	}
}

func TestReadSpan(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		for n := range int64(4) {
			put(t, a, hour("reduce", n), "old")
		}
		put(t, a, hour("Reduce", 1), "another task")
		put(t, a, hour("reduce", 1), "new")
		records, err := b.Read(t.Context(), Span{"dag", "reduce", 3600, 7200})
		require.NoError(t, err)
		assert.Equal(t, map[Key]Record{
			hour("reduce", 1): {Version: 2, Result: []byte("new")},
			hour("reduce", 2): {Version: 1, Result: []byte("old")},
		}, records)
	})
}

func TestClaimComparesAndSwaps(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		refused := func(seen Record) {
			t.Helper()
			_, err := b.Claim(t.Context(), step, seen, nil, nil)
			assert.ErrorIs(t, err, ErrSuperseded)
		}
		before := get(t, b, step)
		lease := claim(t, a, step)
		refused(before)
		require.NoError(t, lease.Commit(t.Context(), Commit{Result: []byte("a")}))
		during := get(t, b, step)
		assert.True(t, during.Busy)
		refused(during)
		require.NoError(t, lease.Release(t.Context()))
		refused(before)
		refused(during)
		put(t, b, step, "b")
	})
}

func TestClaimChecksUpstream(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		basis := Basis{hour("map", 0): 1, hour("map", 2): 0, hour("map", 3): 0, hour("names", 0): 1}
		for _, key := range []Key{hour("map", 0), hour("map", 1), hour("map", 2), hour("names", 0), hour("names", 0)} {
			put(t, a, key, "x")
		}
		_, err := b.Claim(t.Context(), step, Record{}, basis, nil)
		assert.Equal(t, OutdatedError{hour("map", 2): true, hour("names", 0): true}, err)
		assert.Zero(t, get(t, a, step))
	})
}

func TestSupersededHolderIsFenced(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		lost := false
		late, err := a.Claim(t.Context(), step, Record{}, nil, func() { lost = true })
		require.NoError(t, err)
		expireLeases(t, a)
		successor := claim(t, b, step)

		assert.ErrorIs(t, late.Commit(t.Context(), Commit{Result: []byte("late")}), ErrSuperseded)
		require.NoError(t, a.renewAll(t.Context()))
		assert.True(t, lost)
		assert.ErrorIs(t, late.Finish(t.Context(), Commit{Result: []byte("late")}), ErrSuperseded)
		assert.True(t, get(t, a, step).Busy)

		require.NoError(t, successor.Finish(t.Context(), Commit{Result: []byte("b")}))
		assert.ErrorIs(t, late.Finish(t.Context(), Commit{Result: []byte("late")}), ErrSuperseded)
		assert.Equal(t, Record{Version: 1, Result: []byte("b")}, get(t, a, step))
	})
}

func TestLapsedLeaseIsGoodUntilTaken(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		lease := claim(t, a, step)
		expireLeases(t, a)
		assert.False(t, get(t, b, step).Busy)
		require.NoError(t, a.renewAll(t.Context()))
		assert.True(t, get(t, b, step).Busy)
		expireLeases(t, a)
		require.NoError(t, lease.Finish(t.Context(), Commit{Result: []byte("a")}))
	})
}

func TestHeartbeatRenews(t *testing.T) {
	s, err := Open(t.Context(), sqldb.Source{File: filepath.Join(t.TempDir(), "state.db")}, t.TempDir(), time.Second)
	require.NoError(t, err)
	defer s.Close()
	claim(t, s, step)
	expireLeases(t, s)
	assert.Eventually(t, func() bool { return get(t, s, step).Busy }, time.Minute, 10*time.Millisecond)
}

func TestDeadHolderIsEvicted(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		claim(t, a, step)
		claim(t, a, hour("map", 0))
		assert.True(t, get(t, b, step).Busy)
		require.NoError(t, a.presence.leave())

		put(t, b, step, "b")
		assert.Zero(t, get(t, b, hour("map", 0)))
		files, err := os.ReadDir(b.presence.folder)
		require.NoError(t, err)
		assert.Len(t, files, 1)
	})
}

func TestCopiedLocks(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		locks, copied := t.TempDir(), t.TempDir()
		claim(t, open(t, source, locks), step)
		assert.True(t, get(t, open(t, source, t.TempDir()), step).Busy, "a missing file proves nothing")

		require.NoError(t, os.CopyFS(copied, os.DirFS(locks)))
		onServer := source.DSN != ""
		assert.Equal(t, onServer, get(t, open(t, source, copied), step).Busy)
	})
}

func TestRacingClaimsHaveOneWinner(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		var wins [8]atomic.Int32
		var racers sync.WaitGroup
		for i := range 64 {
			racers.Go(func() {
				_, err := []*State{a, b}[i%2].Claim(t.Context(), hour("map", int64(i/8)), Record{}, nil, nil)
				if err == nil {
					wins[i/8].Add(1)
				} else {
					assert.ErrorIs(t, err, ErrSuperseded)
				}
			})
		}
		racers.Wait()
		for i := range wins {
			assert.EqualValues(t, 1, wins[i].Load())
		}
	})
}

func TestSuccessOutlastsItsHeartbeat(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		attempt := Attempt{Key: step, ID: "1", Outcome: Success, Log: []byte("\xffdone")}
		require.NoError(t, claim(t, a, step).Commit(t.Context(), Commit{Status: Success, Result: []byte("a"), Attempts: []Attempt{attempt}}))
		expireLeases(t, a)
		require.NoError(t, claim(t, b, step).Release(t.Context()))
		require.NoError(t, b.Update(t.Context(), func(tx *Tx) { tx.CancelStep(step) }))

		assert.Equal(t, Record{Version: 1, Status: Success, Result: []byte("a")}, get(t, b, step))
		assert.Equal(t, []Status{Success}, outcomes(t, b))
		log, err := b.Log(t.Context(), step, "1")
		require.NoError(t, err)
		assert.Equal(t, attempt.Log, log)
	})
}

func outcomes(t *testing.T, s *State) (outcomes []Status) {
	attempts, err := s.Attempts(t.Context(), step.DAG, step.Start, step.End)
	require.NoError(t, err)
	for _, attempt := range attempts {
		outcomes = append(outcomes, attempt.Outcome)
	}
	return outcomes
}

func TestASupersededAttemptIsRecordedAsSuch(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		late := claim(t, a, step)
		require.NoError(t, a.Note(t.Context(), []Attempt{{Key: step, ID: "1", Outcome: Running}}))
		assert.Equal(t, []Status{Running}, outcomes(t, b))
		expireLeases(t, a)
		assert.Equal(t, []Status{Interrupted}, outcomes(t, b))
		put(t, b, step, "b")

		err := late.Finish(t.Context(), Commit{Status: Success, Result: []byte("a"), Attempts: []Attempt{{Key: step, ID: "1", Outcome: Success}}})
		assert.ErrorIs(t, err, ErrSuperseded)
		assert.Equal(t, []Status{Superseded}, outcomes(t, b))
		assert.Equal(t, "b", string(get(t, b, step).Result))
	})
}

func TestCancelOutlastsARetry(t *testing.T) {
	pair(t, func(t *testing.T, a, b *State) {
		lease := claim(t, a, step)
		require.NoError(t, b.Update(t.Context(), func(tx *Tx) { tx.CancelStep(step) }))
		wanted, err := lease.Wanted(t.Context())
		require.NoError(t, err)
		assert.False(t, wanted)
		require.NoError(t, lease.Finish(t.Context(), Commit{Status: Retrying}))
		assert.Equal(t, Cancelled, get(t, b, step).Status)
	})
}

func TestASlotIsFreedHoweverItsHolderGoes(t *testing.T) {
	for name, goes := range map[string]func(*testing.T, *State, *Ticket){
		"leaves":      func(t *testing.T, _ *State, slot *Ticket) { require.NoError(t, slot.Leave(t.Context())) },
		"dies":        func(t *testing.T, s *State, _ *Ticket) { require.NoError(t, s.presence.leave()) },
		"goes silent": func(t *testing.T, s *State, _ *Ticket) { expireLeases(t, s) },
	} {
		t.Run(name, func(t *testing.T) {
			pair(t, func(t *testing.T, a, b *State) {
				held, err := a.Pool("p", 1).Enter(t.Context(), fair.Place{})
				require.NoError(t, err)
				assert.True(t, held.isGranted())
				pool := b.Pool("p", 1)
				backlog, err := pool.Enter(t.Context(), fair.Place{Backlog: true, Priority: 9})
				require.NoError(t, err)
				live, err := pool.Enter(t.Context(), fair.Place{})
				require.NoError(t, err)
				assert.False(t, live.isGranted())

				goes(t, a, held)
				require.NoError(t, live.Wait(t.Context()))
				assert.False(t, backlog.isGranted())
				require.NoError(t, live.Leave(t.Context()))
				assert.True(t, backlog.isGranted())
			})
		})
	}
}
