package config

import (
	"errors"
	"time"
)

// Probe holds the settings of the end-to-end probe.
type Probe struct {
	// Every is how often the monitor sends probes, or 0 for never.
	Every time.Duration `yaml:"every"`
	// URLs take the place of the addresses that the home's ad servers post.
	URLs []BaseURL `yaml:"urls"`
	// LateAfter is how long a probe may take to reach the warehouse.
	LateAfter time.Duration `yaml:"late_after"`
}

func defaultProbe() Probe { return Probe{Every: 10 * time.Minute, LateAfter: 2 * time.Hour} }

func (p *Probe) check() error {
	switch {
	case p.Every < 0 || p.Every > 12*time.Hour:
		return errors.New("probe.every must be at most 12h, or 0s for no probes")
	case p.LateAfter <= 0 || p.LateAfter > 12*time.Hour:
		return errors.New("probe.late_after must be above 0 and at most 12h")
	}
	return nil
}
