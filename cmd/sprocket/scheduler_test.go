package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"example.com/sprocket/fixtures/daemon"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
)

// The first try of slow holds the pool's one slot, and its grandchild a pipe, for
// good. A later try notes whether that grandchild is still running.
const takeOverDAG = `
schedule: "@yearly"
start: 2020-01-01
catchup: latest
tasks:
  first: {shell: echo first >> ran}
  slow:
    needs: first
    pool: one
    shell: |
      if [ ! -e pid ]; then
        sh -c 'trap "" TERM; exec 3> held; echo $$ > pid; exec sleep 600' &
        wait
      fi
      case $(ps -o stat= -p "$(cat pid)") in ""|Z*) echo alone ;; *) echo beside ;; esac >> ran
`

func TestAStandbyTakesOverFromAKilledLeader(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		home := t.TempDir()
		path := func(name string) string { return filepath.Join(home, name) }
		require.NoError(t, os.Mkdir(path("dags"), 0o750))
		require.NoError(t, os.WriteFile(path("dags/d.yaml"), []byte(takeOverDAG), 0o600))
		require.NoError(t, os.WriteFile(path("sprocket.yaml"), []byte("scheduler: {pools: {one: 1}, metrics_listen: '127.0.0.1:0'}\nstate: {mysql: '"+source.DSN+"'}"), 0o600))
		require.NoError(t, syscall.Mkfifo(path("dags/held"), 0o600))
		sprocket := func(args ...string) *exec.Cmd {
			return exec.CommandContext(t.Context(), "sprocket", append(args, "--home", home)...)
		}
		await := func(read func() ([]byte, error), want string) {
			t.Helper()
			require.Eventually(t, func() bool { text, _ := read(); return strings.Contains(string(text), want) }, time.Minute, 20*time.Millisecond, want)
		}
		file := func(name string) func() ([]byte, error) {
			return func() ([]byte, error) { return os.ReadFile(path(name)) }
		}
		logs := func() ([]byte, error) { return sprocket("runs", "logs", "d", "--task", "slow").Output() }
		start := func(name, says string) *exec.Cmd {
			log, err := os.Create(path(name))
			require.NoError(t, err)
			defer log.Close()
			cmd := sprocket("scheduler")
			cmd.Stderr = log
			require.NoError(t, cmd.Start())
			await(file(name), says)
			return cmd
		}

		leader := start("a.log", "msg=leading")
		standby := start("b.log", "standing by")
		held, err := os.Open(path("dags/held"))
		require.NoError(t, err)
		defer held.Close()
		await(file("dags/pid"), "\n")
		await(logs, ": running")

		require.NoError(t, leader.Process.Kill())
		require.Error(t, leader.Wait())
		_, err = io.ReadAll(held)
		require.NoError(t, err)
		await(file("b.log"), "msg=success dag=d ")

		ran, err := file("dags/ran")()
		require.NoError(t, err)
		assert.Equal(t, "first\nalone\n", string(ran))
		attempts, err := logs()
		require.NoError(t, err)
		assert.Regexp(t, `: interrupted\n.*: success\n$`, string(attempts))

		said, err := file("b.log")()
		require.NoError(t, err)
		address := regexp.MustCompile(`metrics of alerts" address=(.*)`).FindSubmatch(said)
		require.NoError(t, sprocket("dags", "pause", "d").Run())
		await(func() ([]byte, error) {
			_, page, err := fasthttp.Get(nil, fmt.Sprintf("http://%s/metrics", address[1]))
			return page, err
		}, `sprocket_open_alerts{kind="dag-paused",priority="P3"} 1`)
		require.NoError(t, standby.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, standby.Wait())
	})
}

// The first call of its hook kills the process that made it.
const fatalHookDAG = `
schedule: "@yearly"
start: 2020-01-01
catchup: latest
on_failure: if mkdir once; then kill -9 "$(cat pid)"; else echo "$SPROCKET_TASK $SPROCKET_ERROR" >> told; fi
tasks:
  t: {shell: 'until [ -s pid ]; do sleep 0.01; done; echo oh no >&2; exit 3'}
`

func TestOnFailureOutlivesACrash(t *testing.T) {
	t.Parallel()
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		p := publisher{installation: installation{t, config.Home(t.TempDir())}}
		path := func(name string) string { return filepath.Join(p.home.DAGs(), name) }
		p.configure("state: {mysql: '" + source.DSN + "'}")
		require.NoError(t, os.Mkdir(p.home.DAGs(), 0o750))
		require.NoError(t, os.WriteFile(path("d.yaml"), []byte(fatalHookDAG), 0o600))
		run := p.command("run", "d")
		require.NoError(t, run.Start())
		require.NoError(t, os.WriteFile(path("pid"), fmt.Append(nil, run.Process.Pid), 0o600))
		require.ErrorContains(t, run.Wait(), "killed")

		for range 2 { // the second has nothing to tell
			scheduler := daemon.Process{Command: p.command("scheduler").Args}
			require.NoError(t, scheduler.Start())
			_, err := scheduler.AwaitOutput(t.Context(), "msg=leading")
			require.NoError(t, err)
			p.until(func() bool { return strings.Contains(p.must("runs", "logs", "d"), "t failed") })
			require.NoError(t, scheduler.Stop())
			told, err := os.ReadFile(path("told"))
			require.NoError(t, err)
			assert.Equal(t, "t exit status 3: oh no\n", string(told))
		}
	})
}
