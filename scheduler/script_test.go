package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler"
)

// withTasks is a site on June 2 with one daily DAG, d.
func withTasks(t *testing.T, tasks string) *site {
	s := newSite(t, newHome(t), map[string]string{"d": "schedule: '@daily'\nstart: 2026-06-01\n" + tasks})
	s.clock.Store(june(2, 0).Unix())
	return s
}

var manual = scheduler.Order{DAG: "d", Reason: scheduler.Manual}

func TestCommandsSurroundings(t *testing.T) {
	s := withTasks(t, `
timezone: Asia/Kolkata
tasks:
  first-one: {shell: 'echo noise; echo " it''s \$(here) "; echo; echo more >&2'}
  file: {wait_for: d.yaml}
  second:
    needs: [first-one, file]
    shell: |
      date=mine
      echo "$SPROCKET_INTERVAL_START $SPROCKET_INTERVAL_END {date} ${date}" >> ran
      echo "$SPROCKET_OUTPUT_FIRST_ONE" >> ran
      echo "$SPROCKET_OUTPUT_FILE" >> ran`)
	s.settle()
	assert.Equal(t, []string{"2026-06-01T00:00:00+05:30 2026-06-02T00:00:00+05:30 2026-06-01 mine", "it's $(here)", s.path("d.yaml")}, s.takeNotes())
}

func TestOutputsTooLongForAVariable(t *testing.T) {
	s := withTasks(t, "tasks: {t: {shell: echo, needs: often.t}}")
	s.write("often.yaml", "schedule: '*/30 * * * *'\ntasks: {t: {shell: seq -s x 1000}}")
	s.restart()
	report := s.order(t.Context(), manual, june(1, 0))
	require.Len(t, report.Failures, 1)
	assert.ErrorContains(t, report.Failures[0], "SPROCKET_OUTPUT_OFTEN_T would be over 128 KiB")
}

func TestRetriesSurviveARestart(t *testing.T) {
	s := withTasks(t, `
on_failure: echo "$SPROCKET_TASK $SPROCKET_ERROR" >> ran
tasks:
  t: {shell: 'echo try >> ran; echo oh no >&2; exit 3', retries: 2, retry_delay: 20m}
  after: {shell: echo after >> ran, needs: t}`)
	for try, next := range []time.Duration{20 * time.Minute, time.Hour} {
		ctx, stop := context.WithCancel(t.Context())
		require.NoError(t, s.leader.Tick(ctx))
		s.eventually(func() bool {
			steps, err := s.engine.Steps(ctx, s.runAt("d", june(1, 0)))
			return err == nil && strings.HasSuffix(steps[0].Note, "next try at "+june(2, 0).Add(next).Format(time.RFC3339))
		})
		stop()
		require.Error(t, s.leader.Settle(ctx))
		assert.Equal(t, []string{"try"}, s.takeNotes(), try)
		s.clock.Store(june(2, 0).Add(next).Unix())
		s.restart()
	}
	s.settle()
	assert.Equal(t, []string{"try", "t exit status 3: oh no"}, s.takeNotes())
	assert.Equal(t, "failed", s.runAt("d", june(1, 0)).Status)
}

// endless is a command whose child would run on, and holds the pipe "held" open.
const endless = `'(exec 3> held; echo started > started; sleep 600) & wait'`

// awaitEndless returns when that child has started, with a function that waits for its end.
func (s *site) awaitEndless() (ended func()) {
	pipe, err := os.Open(s.path("held"))
	require.NoError(s, err)
	s.awaitFile("started")
	return func() {
		defer pipe.Close()
		_, err := io.ReadAll(pipe)
		require.NoError(s, err)
	}
}

func TestTimeoutEndsTheWholeGroup(t *testing.T) {
	// A busy machine may not start the child in time, and then there is none to end.
	for timeout := 200 * time.Millisecond; timeout < time.Minute; timeout *= 2 {
		s := withTasks(t, fmt.Sprintf("tasks: {t: {timeout: %v, shell: %s}}", timeout, endless))
		require.NoError(t, syscall.Mkfifo(s.path("held"), 0o600))
		pipe, err := os.OpenFile(s.path("held"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		require.NoError(t, err)
		require.NoError(t, syscall.SetNonblock(int(pipe.Fd()), false))
		s.settle()
		_, err = io.ReadAll(pipe) // which ends with the child
		require.NoError(t, errors.Join(err, pipe.Close()))
		assert.Contains(t, s.runAt("d", june(1, 0)).Note, fmt.Sprint("timed out after ", timeout))
		if _, err := os.Stat(s.path("started")); err == nil {
			return
		}
	}
	t.Error("the child never started")
}

func TestCancel(t *testing.T) {
	s := withTasks(t, "tasks: {t: {retries: 5, shell: "+endless+"}, w: {wait_for: never}, after: {needs: t, shell: '"+note+"'}}")
	s.write("follower.yaml", oneTask("@daily", "start: 2026-06-01", "needs: d.t"))
	require.NoError(t, syscall.Mkfifo(s.path("held"), 0o600))
	require.NoError(t, s.leader.Tick(t.Context()))
	ended := s.awaitEndless()
	interval := s.runAt("d", june(1, 0)).Interval
	require.NoError(t, s.terminal().Cancel(t.Context(), "d", interval))
	ended()
	s.settle()
	s.restart()
	s.settle()
	assert.Equal(t, "cancelled", s.runAt("d", june(1, 0)).Status)
	assert.Equal(t, "waiting", s.runAt("follower", june(1, 0)).Status)
	assert.Equal(t, []string{"t interrupted"}, s.outcomes("d", june(1, 0)))
	assert.ErrorContains(t, s.engine.Cancel(t.Context(), "d", interval), "already ended")

	s.write("d.yaml", oneTask("@daily", "", ""))
	s.order(t.Context(), scheduler.Order{DAG: "d", Reason: scheduler.Retry}, june(1, 0))
	s.settle()
	assert.Equal(t, []string{"d.t 20260601T0000Z retry", "follower.t 20260601T0000Z schedule"}, s.takeNotes())
}

func TestWaitingHoldsNoWorkerAndNoSlot(t *testing.T) {
	s := withTasks(t, `tasks:
  a: {wait_for: made, priority: 1, pool: one}
  b: {wait_for: made, priority: 1}
  c: {wait_for: made, priority: 1}
  d: {wait_for: never, timeout: 1ms}
  flaky: {shell: test -e made, priority: 1, pool: one, retries: 1000, retry_delay: 1ms}
  maker: {shell: touch made, pool: one}`)
	report := s.order(t.Context(), manual, june(1, 0))
	assert.Equal(t, 5, report.Ran)
	require.Len(t, report.Failures, 1)
	assert.ErrorContains(t, report.Failures[0], "never did not appear in 1ms")
}

func TestPriorities(t *testing.T) {
	for _, pool := range []string{"", ", pool: one"} {
		tasks := "tasks:\n"
		for _, priority := range []string{"0", "-1", "3", "1", "2"} {
			tasks += "  p" + priority + ": {shell: echo " + priority + " >> ran, priority: " + priority + pool + "}\n"
		}
		s := withTasks(t, tasks)
		s.config.Workers = 1
		s.order(t.Context(), manual, june(1, 0))
		assert.Equal(t, []string{"3", "2", "1", "0", "-1"}, s.takeNotes(), pool)
	}
}

func TestAPoolLimitsAllProcesses(t *testing.T) {
	eachSite(t, map[string]string{"d": `
schedule: "@daily"
tasks:
  a: &task {shell: mkdir inside && sleep 0.01 && rmdir inside, pool: one}
  b: *task`}, func(t *testing.T, s *site) {
		var terminals sync.WaitGroup
		for i := range 3 {
			terminals.Go(func() {
				assert.Equal(t, scheduler.Report{Ran: 4}, s.order(t.Context(), manual, june(-2*i, 0), june(-2*i-1, 0)))
			})
		}
		terminals.Wait()
	})
}

func TestRerun(t *testing.T) {
	s := withTasks(t, `tasks:
  a: {shell: &note echo $SPROCKET_TASK >> ran}
  b: {shell: *note, needs: a}
  c: {shell: *note, needs: b}`)
	s.settle()
	s.takeNotes()
	rerun := func(order scheduler.Order) []string {
		order.DAG, order.Reason = "d", scheduler.Rerun
		s.order(t.Context(), order, june(1, 0))
		return s.takeNotes()
	}
	assert.Empty(t, rerun(scheduler.Order{}))
	assert.Equal(t, []string{"b"}, rerun(scheduler.Order{Force: true, Tasks: []string{"b"}}))
	assert.Equal(t, "the input of c has changed since it ran", s.runAt("d", june(1, 0)).Note)
	assert.Empty(t, rerun(scheduler.Order{}))
	assert.Equal(t, []string{"b", "c"}, rerun(scheduler.Order{Force: true, Tasks: []string{"b"}, Downstream: true}))
	assert.Equal(t, "success", s.runAt("d", june(1, 0)).Status)
	assert.Equal(t, []string{"a", "b", "c"}, rerun(scheduler.Order{Force: true}))
}

func TestALongLogKeepsItsEnds(t *testing.T) {
	s := withTasks(t, "tasks: {t: {shell: seq 1000000}}")
	s.settle()
	attempts, err := s.engine.Attempts(t.Context(), s.runAt("d", june(1, 0)))
	require.NoError(t, err)
	log, err := s.engine.Log(t.Context(), attempts[0])
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^1\n2\n.*\n\[5840320 bytes left out\]\n.*\n1000000\n$`, string(log))
}

func TestABackfillStartsItsRunsInOrder(t *testing.T) {
	s := withTasks(t, "tasks: {t: {shell: 'echo {date} >> ran'}}")
	s.config.Workers = 1
	var days []time.Time
	var want []string
	for day := 1; day > -40; day-- {
		days, want = append(days, june(day, 0)), append(want, june(day, 0).Format(time.DateOnly))
	}
	s.order(t.Context(), scheduler.Order{DAG: "d", Reason: scheduler.Backfill}, days...)
	assert.Equal(t, want, s.takeNotes())
}
