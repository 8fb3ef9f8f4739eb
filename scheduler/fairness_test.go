package scheduler_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/scheduler"
)

// 720 old runs are queued, and a live run always has another task ready.
func TestLiveWorkGoesFirstAndBacklogAdvances(t *testing.T) {
	for name, limit := range map[string]struct {
		workers int
		pool    string
	}{"for a worker": {1, ""}, "for a pool": {8, ", pool: one"}} {
		t.Run(name, func(t *testing.T) {
			live := "schedule: '30 * * * *'\ntasks:\n"
			for i := range 40 {
				live += fmt.Sprintf("  t%d: {job: held%s}\n", i, limit.pool)
			}
			s := newSite(t, newHome(t), map[string]string{
				"live": live,
				"old":  "schedule: '20 * * * *'\nstart: 2026-05-02\nconcurrency: 200\ntasks: {t: {job: held" + limit.pool + "}}",
			})
			started, release := make(chan scheduler.Step), make(chan struct{})
			s.config.Workers, s.config.Jobs["held"] = limit.workers, job{planned("a"), func(ctx context.Context, a scheduler.Attempt) (scheduler.Output, error) {
				select {
				case started <- a.Step:
					<-release
				case <-ctx.Done():
				}
				return scheduler.Output{}, nil
			}}
			s.restart()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			s.clock.Store(june(1, 0).Add(20 * time.Minute).Unix())
			require.NoError(t, s.leader.Tick(ctx))
			queued, err := s.engine.Runs(ctx, "old", "", 1000)
			require.NoError(t, err)
			require.Len(t, queued, 720)

			// The last of them is live, and is let through first.
			for last := (scheduler.Step{}); !last.Interval.End.Equal(s.now()); release <- struct{}{} {
				last = <-started
			}
			<-started
			s.clock.Store(june(1, 0).Add(30 * time.Minute).Unix())
			require.NoError(t, s.leader.Tick(ctx))
			var order strings.Builder
			for order.Len() < 12 {
				s.eventually(func() bool { return s.engine.Contended(ctx, s.config.State) })
				release <- struct{}{}
				if step := <-started; step.DAG == "live" {
					order.WriteString("L")
				} else {
					order.WriteString("b")
				}
			}
			assert.Equal(t, "LLLbLLLbLLLb", order.String())
			stop()
			close(release)
			require.Error(t, s.leader.Settle(ctx))
		})
	}
}
