// Package operations is the operators' pages about DAGs: their runs, tasks and
// logs, and the orders to run them again.
package operations

import (
	"net/http"

	"example.com/sprocket/console/access"
	"example.com/sprocket/console/background"
	"example.com/sprocket/console/ui"
	"example.com/sprocket/console/web"
	"example.com/sprocket/dags"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/scheduler/dag"
)

type pages struct {
	pipeline *dags.Pipeline
	work     *background.Work
}

// Routes returns the package's part of the route table. What is ordered runs in
// this process, beside any scheduler.
func Routes(pipeline *dags.Pipeline, work *background.Work) []web.Route {
	p := pages{pipeline, work}
	const oneDAG, oneRun = "/dags/{dag}", "/dags/{dag}/runs/{time}"
	return []web.Route{
		web.View("/dags", access.Operator, p.list, showList),
		web.View(oneDAG, access.Operator, p.grid, showGrid),
		web.View(oneRun, access.Operator, p.run, showRun),
		web.View(oneRun+"/attempts/{attempt}", access.Operator, p.attempt, showAttempt),

		web.Action(oneDAG+"/pause", access.Operator, p.setPaused(true), follow),
		web.Action(oneDAG+"/resume", access.Operator, p.setPaused(false), follow),
		web.Action(oneDAG+"/backfill", access.Operator, p.backfill, follow).Else(p.gridPage),
		web.Submission(oneDAG+"/dry-run", access.Operator, p.dryRun, showDryRun).Else(p.gridPage),
		web.Action(oneRun+"/retry", access.Operator, p.order(scheduler.Retry), follow),
		web.Action(oneRun+"/rerun", access.Operator, p.order(scheduler.Rerun), follow),
		web.Action(oneRun+"/cancel", access.Operator, p.cancel, follow),
	}
}

// dag returns the DAG that the path names, as its file is now.
func (p pages) dag(r *web.Request) (*dag.DAG, error) {
	if err := p.pipeline.Reload(); err != nil {
		return nil, err
	}
	d, err := p.pipeline.DAG(r.Path("dag"))
	if err != nil {
		return nil, web.Errorf(http.StatusNotFound, "%v", err)
	}
	return d, nil
}

// trailTo returns the links that lead down to a DAG's page.
func trailTo(dag string) []ui.Link {
	return []ui.Link{{Text: "Pipelines", URL: "/dags"}, {Text: dag, URL: "/dags/" + dag}}
}
