package probe

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
	"example.com/sprocket/warehouse/arrivals"
)

// patrolledHours is how many hours' folders one patrol lists, and how many of those with losses.
const patrolledHours = 48

// Loss is the files of an hour's logs that the store lacks.
type Loss struct {
	Files int    `json:"files"`
	First string `json:"first"`
}

// Patrol looks for the files of the next few hours of logs, going back in time and
// round again. So one that is lost is found while backups have it, and not when its hour is next restated.
func Patrol(ctx context.Context, files store.Store, index *arrivals.Index) error {
	if err := index.CatchUp(ctx); err != nil {
		return err
	}
	frozen, err := index.Frozen(ctx)
	if err != nil {
		return err
	}
	_, err = update(ctx, files, func(h *History) error {
		last := adlog.Hour(math.MaxInt32)
		if h.Patrolled > frozen {
			last = h.Patrolled - 1
		}
		hours, err := index.Hours(ctx, frozen, last)
		if err != nil {
			return err
		}
		if h.Patrolled = 0; len(hours) > patrolledHours {
			hours = hours[len(hours)-patrolledHours:]
			h.Patrolled = hours[0]
		}
		known := slices.Sorted(maps.Keys(h.Lost))
		return h.search(ctx, index, append(hours, known[:min(len(known), patrolledHours)]...))
	})
	return err
}

func (h *History) search(ctx context.Context, index *arrivals.Index, hours []adlog.Hour) error {
	if h.Lost == nil {
		h.Lost = map[adlog.Hour]Loss{}
	}
	for _, hour := range hours {
		lost, err := index.Lost(ctx, hour)
		if err != nil {
			return err
		}
		if delete(h.Lost, hour); len(lost) > 0 {
			h.Lost[hour] = Loss{len(lost), lost[0]}
		}
	}
	return nil
}

// lossFindings has one finding for all losses.
func (h *History) lossFindings() []monitor.Finding {
	if len(h.Lost) == 0 {
		return nil
	}
	var files int
	for _, loss := range h.Lost {
		files += loss.Files
	}
	return []monitor.Finding{{
		Kind: "logs-lost", Priority: monitor.P2,
		Message: fmt.Sprintf("The store lacks log files that the journal names: %d so far, such as %s. Their hours cannot be counted again until they are put back.",
			files, h.Lost[slices.Min(slices.Collect(maps.Keys(h.Lost)))].First),
	}}
}
