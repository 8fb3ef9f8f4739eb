package dags

import "example.com/sprocket/jobs/monitor"

// Checks returns all that the monitor looks at. docs/monitoring.md has a line for each kind of finding.
func (p *Pipeline) Checks() []monitor.Check {
	return []monitor.Check{
		{Name: "capacity", Find: p.checkCapacity},
	}
}
