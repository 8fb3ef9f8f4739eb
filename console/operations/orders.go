package operations

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

// receipt says what was done or started, and where to follow it.
type receipt struct {
	Message string `json:"message"`
	Follow  string `json:"follow"`
}

func follow(_ *web.Request, r receipt) web.Next { return web.Next{URL: r.Follow, Notice: r.Message} }

func (p pages) setPaused(paused bool) func(*web.Request) (receipt, error) {
	return func(r *web.Request) (receipt, error) {
		d, err := p.dag(r)
		if err != nil {
			return receipt{}, err
		}
		message := "Resumed."
		if paused {
			message = "Paused. Runs that are under way will finish."
		}
		return receipt{message, "/dags/" + d.Name}, p.pipeline.SetPaused(r.Context(), d.Name, paused)
	}
}

// order retries what is missing or has failed in a run, or redoes some or all of it.
func (p pages) order(reason scheduler.Reason) func(*web.Request) (receipt, error) {
	return func(r *web.Request) (receipt, error) {
		d, run, err := p.findRun(r)
		if err != nil {
			return receipt{}, err
		}
		order := scheduler.Order{
			DAG: d.Name, Intervals: []scheduler.Interval{run.Interval}, Reason: reason,
			Force: reason == scheduler.Rerun, Tasks: r.Values["task"], Downstream: true,
		}
		for _, name := range order.Tasks {
			if !slices.ContainsFunc(d.Tasks, func(t *dag.Task) bool { return t.Name == name }) {
				return receipt{}, web.InvalidField("task", fmt.Errorf("%s has no task %s", d.Name, sheet.Quote(name)))
			}
		}
		p.start(d, func(ctx context.Context) (scheduler.Report, error) { return p.pipeline.RunDAG(ctx, order) })
		return receipt{"Started. Reload the page to follow it.", dags.RunPath(d.Name, run.Interval)}, nil
	}
}

// start runs in the background. The run state keeps the failures of tasks, and the pages show them.
func (p pages) start(d *dag.DAG, run func(context.Context) (scheduler.Report, error)) {
	p.work.Go("run "+d.Name, func(ctx context.Context) error {
		_, err := run(ctx)
		return err
	})
}

func (p pages) cancel(r *web.Request) (receipt, error) {
	d, run, err := p.findRun(r)
	if err != nil {
		return receipt{}, err
	}
	if err := p.pipeline.Cancel(r.Context(), d.Name, run.Interval); err != nil {
		return receipt{}, web.Errorf(http.StatusConflict, "%v", err)
	}
	return receipt{"Cancelled.", dags.RunPath(d.Name, run.Interval)}, nil
}
