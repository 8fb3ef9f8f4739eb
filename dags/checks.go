package dags

import (
	"context"

	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/jobs/monitor/health"
)

// Checks returns all that the monitor looks at. docs/monitoring.md has a line for each kind of finding.
func (p *Pipeline) Checks() []monitor.Check {
	e := p.env
	home := health.Home{Config: e.config, Files: e.files, Catalog: e.catalog, Arrivals: e.arrivals, Scheduled: p.scheduled}
	return []monitor.Check{
		{Name: "servers", Find: home.Servers},
		{Name: "logs", Find: e.checkServersLogs},
		{Name: "probes", Find: e.checkProbes},
		{Name: "datacenters", Find: home.Datacenters},
		{Name: "rollout", Find: home.Rollout, Public: true},
		{Name: "pushes", Find: home.Pushes},
		{Name: "replica", Find: home.Replica},
		{Name: "scheduler", Find: p.checkScheduler},
		{Name: "runs", Find: p.checkRuns},
		{Name: "warehouse", Find: home.Warehouse, Public: true},
		{Name: "lines", Find: e.checkLines, Slow: true},
		{Name: "store", Find: home.Store},
		databasesCheck(func(ctx context.Context) error {
			_, err := e.catalog.Position(ctx)
			return err
		}),
		health.Disks(e.config),
		{Name: "capacity", Find: p.checkCapacity},
		{Name: "retention", Find: p.env.checkRetention},
	}
}
