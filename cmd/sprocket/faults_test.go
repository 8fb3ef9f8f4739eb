package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/drill"
	"example.com/sprocket/fixtures/smalldisk"
	"example.com/sprocket/internal/config"
)

func newUp(t *testing.T, dir string) *drill.Up {
	if testing.Short() {
		t.Skip("takes seconds of traffic")
	}
	up, err := drill.NewUp(t.Context(), "sprocket", dir, drill.KillPace)
	require.NoError(t, err)
	t.Cleanup(up.Close)
	return up
}

func countsEachBeaconOnce(t *testing.T, up *drill.Up) {
	report, err := up.Finish(t.Context())
	require.NoError(t, err)
	assert.True(t, report.Exact(), "%+v", report.Audit)
}

func TestKillingUpOverAndOverLosesNothing(t *testing.T) {
	t.Parallel()
	up := newUp(t, t.TempDir())
	require.NoError(t, up.KillLoop(t.Context(), 2*drill.Moments(), 1))
	countsEachBeaconOnce(t, up)
}

var namesAFullDisk = regexp.MustCompile(`(?i)no space left on device|disk (is|seems to be) full`)

func TestUpRidesOutAFullDisk(t *testing.T) {
	t.Parallel()
	smalldisk.Run(t, 64<<20, func(disk *smalldisk.Disk) {
		ctx, up := t.Context(), newUp(t, filepath.Join(disk.Dir, "home"))
		require.NoError(t, up.Launch(ctx))
		for spell := range 2 {
			require.NoError(t, up.AwaitLoad(ctx))
			unfilled := up.Unfilled()
			require.NoError(t, up.Await(ctx, func() error {
				if disk.Fill(0); up.Unfilled() < unfilled+300 { // about a second's worth
					return errors.New("it goes on serving ads")
				}
				return nil
			}))
			assert.Contains(t, up.Output(), `msg="cannot write the log"`)
			for line := range strings.Lines(up.Output()) {
				if strings.Contains(line, "error=") {
					assert.Regexp(t, namesAFullDisk, line)
				}
			}
			if spell == 1 {
				up.Kill()
				disk.Free()
				require.NoError(t, up.Launch(ctx))
			}
			disk.Free()
			require.NoError(t, up.AwaitBeacons(ctx, 100))
		}
		require.NoError(t, up.AwaitLoad(ctx))
		countsEachBeaconOnce(t, up)
	})
}

// Each command gets a little more room than at its last try, until it succeeds.
func TestCommandsOnAFullDiskSaySoAndChangeNothing(t *testing.T) {
	t.Parallel()
	smalldisk.Run(t, 16<<20, func(disk *smalldisk.Disk) {
		in := installation{t, config.Home(filepath.Join(disk.Dir, "home"))}
		squeeze := func(unchanged func(), args ...string) {
			const page = 4 << 10
			for room := int64(0); ; room += page + room/2 {
				disk.Fill(room)
				said, err := in.command(args...).CombinedOutput()
				if disk.Free(); err == nil {
					require.Positive(t, room, "%v needs no room", args)
					return
				}
				exit, _ := errors.AsType[*exec.ExitError](err)
				require.Equal(t, 1, exit.ExitCode(), "%v: %v\n%s", args, err, said)
				assert.Regexp(t, namesAFullDisk, string(said), "%v with room for %d bytes", args, room)
				unchanged()
			}
		}
		squeeze(func() {}, "catalog", "import", exampleCatalog)
		squeeze(func() { assert.JSONEq(t, "[]", in.run("logs", "list", "--format", "json")) }, "logs", "import", exampleLog)
		require.NoError(t, os.WriteFile(in.home.Settings(), []byte("warehouse: {task_memory: 16kB}"), 0o666))
		in.run(backfillExample...)
		in.addRound()
		squeeze(func() { assert.Contains(t, []string{"1.0", "2.0"}, in.roundsInFile()) }, backfillExample...)
		assert.Equal(t, "2.0", in.rounds())
		assert.Equal(t, "2.0", in.roundsInFile())
	})
}
