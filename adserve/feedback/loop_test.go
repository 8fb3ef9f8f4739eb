package feedback_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/fixtures/simfleet"
	"example.com/sprocket/formats/snapshot"
)

func TestRoundsGoOnWhileTheStoreHangs(t *testing.T) {
	home, quiet := simfleet.NewHome(t, "UTC", thousand), slog.New(slog.DiscardHandler)
	follower := snapshot.NewFollower(home.Files, t.TempDir(), quiet)
	defer follower.Close()
	require.NoError(t, follower.Poll(t.Context()))
	synctest.Test(t, func(t *testing.T) {
		answers := make(chan error)
		loop := feedback.New(feedback.Config{
			Store: home.Files, CheckStore: func(context.Context) error { return <-answers }, ID: "server",
			LogFolder: t.TempDir(), Checkpoint: filepath.Join(t.TempDir(), "counts.json"),
			Acquire: follower.Acquire, Every: 4 * time.Second, Now: time.Now, Log: quiet,
		})
		start := time.Now()
		loop.Round(t.Context())
		loop.Round(t.Context())
		assert.Equal(t, 4*time.Second, time.Since(start), "half a round each, on a simulated clock")
		assert.True(t, loop.CutOff())

		close(answers)
		synctest.Wait()
		loop.Round(t.Context())
		assert.False(t, loop.CutOff())
	})
}

// switching is a loop on the first of two snapshots of one catalog.
type switching struct {
	*feedback.Loop
	followers [2]*snapshot.Follower
	inUse     int
	readings  int // of the clock, which any planning takes
}

func newSwitching(t *testing.T) (_ *switching, first, next *snapshot.Snapshot) {
	home, quiet, s := simfleet.NewHome(t, "UTC", thousand), slog.New(slog.DiscardHandler), new(switching)
	for i := range s.followers {
		s.followers[i] = snapshot.NewFollower(home.Files, t.TempDir(), quiet)
		t.Cleanup(s.followers[i].Close)
		require.NoError(t, s.followers[i].Poll(t.Context()))
	}
	s.Loop = feedback.New(feedback.Config{
		Store: home.Files, CheckStore: func(context.Context) error { return nil }, ID: "server",
		LogFolder: t.TempDir(), Checkpoint: filepath.Join(t.TempDir(), "counts.json"), Every: time.Minute, Log: quiet,
		Acquire: func() *snapshot.Snapshot { return s.followers[s.inUse].Acquire() },
		Now:     func() time.Time { s.readings++; return time.Now() },
	})
	s.Round(t.Context())
	first, next = s.followers[0].Acquire(), s.followers[1].Acquire()
	t.Cleanup(func() { first.Release(); next.Release() })
	return s, first, next
}

func TestAPreparedSnapshotIsPlannedBeforeItsFirstRequest(t *testing.T) {
	loop, _, next := newSwitching(t)
	loop.Prepare(next)
	loop.readings = 0
	pacer := loop.Pacer(next)
	assert.Zero(t, loop.readings)
	loop.Round(t.Context()) // which still finds the one before in use
	assert.Same(t, pacer, loop.Pacer(next))
}

func TestARequestThatOutlastsItsSnapshotStopsNoPacing(t *testing.T) {
	loop, first, next := newSwitching(t)
	loop.Prepare(next)
	loop.inUse = 1
	loop.Round(t.Context())

	late := loop.Pacer(first)
	loop.Round(t.Context())
	assert.NotSame(t, late, loop.Pacer(first), "rounds must not go on with the old snapshot's pacer")
	loop.readings = 0
	loop.Pacer(first)
	assert.Zero(t, loop.readings, "and nothing is planned for it")
}
