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

func TestAPreparedSnapshotIsPlannedBeforeItsFirstRequest(t *testing.T) {
	home, quiet := simfleet.NewHome(t, "UTC", thousand), slog.New(slog.DiscardHandler)
	var followers [2]*snapshot.Follower
	for i := range followers {
		followers[i] = snapshot.NewFollower(home.Files, t.TempDir(), quiet)
		defer followers[i].Close()
		require.NoError(t, followers[i].Poll(t.Context()))
	}
	var readings int // of the clock, which any planning takes
	loop := feedback.New(feedback.Config{
		Store: home.Files, CheckStore: func(context.Context) error { return nil }, ID: "server",
		LogFolder: t.TempDir(), Checkpoint: filepath.Join(t.TempDir(), "counts.json"),
		Acquire: followers[0].Acquire, Every: time.Minute, Now: func() time.Time { readings++; return time.Now() }, Log: quiet,
	})
	loop.Round(t.Context())
	next := followers[1].Acquire()
	defer next.Release()

	loop.Prepare(next)
	readings = 0
	pacer := loop.Pacer(next)
	assert.Zero(t, readings)
	loop.Round(t.Context()) // which still finds the one before in use
	assert.Same(t, pacer, loop.Pacer(next))
}
