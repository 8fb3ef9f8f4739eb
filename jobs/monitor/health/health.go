// Package health holds the checks of a home's ad servers, catalog, warehouse and
// disks. Each works out how long a trouble has lasted from times that are stored
// anyway, so the first look at a home is as good as any.
package health

import (
	"context"
	"fmt"
	"time"

	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/catalog"
)

// longestLag is how long a change of the catalog may take over each step of its way to
// the ad servers. It is less than the time for which superseded releases are kept.
const longestLag = 5 * time.Minute

// Home is what the checks look at.
type Home struct {
	Config   config.Config
	Files    store.Store
	Catalog  *catalog.Catalog
	Arrivals *arrivals.Index
	// Scheduled reports whether a scheduler is meant to be running.
	Scheduled func(context.Context) (bool, error)
}

// findings collects them.
type findings []monitor.Finding

// add returns the new finding, for its other fields to be set at once.
func (f *findings) add(priority monitor.Priority, kind, subject, format string, args ...any) *monitor.Finding {
	*f = append(*f, monitor.Finding{Kind: kind, Subject: subject, Priority: priority, Message: fmt.Sprintf(format, args...)})
	return &(*f)[len(*f)-1]
}

// urgentIf makes a trouble that nobody is waiting on a P3.
func urgentIf(waiting bool) monitor.Priority {
	if waiting {
		return monitor.P2
	}
	return monitor.P3
}
