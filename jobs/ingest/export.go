package ingest

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/textlog"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/arrivals"
)

// Dates is a span of UTC dates, each given as its midnight. It includes both
// ends, and is open at one that is zero.
type Dates struct{ From, To time.Time }

func (d Dates) hours() (first, last adlog.Hour) {
	if d.To.IsZero() {
		return adlog.HourOf(d.From), math.MaxInt64
	}
	return adlog.HourOf(d.From), adlog.HourOf(d.To.AddDate(0, 0, 1)) - 1
}

// Gaps is what an export had to leave out.
type Gaps struct {
	Damage []journal.Damage
	// Expired are the hours that had logs and have them no more.
	Expired []adlog.Hour
}

// Export writes the records that count, of requests made on some dates, as one text log, hour by hour.
func Export(ctx context.Context, files store.Store, index *arrivals.Index, dates Dates, out io.Writer) (gaps Gaps, _ error) {
	if err := index.Sync(ctx); err != nil {
		return gaps, err
	}
	first, last := dates.hours()
	hours, err := index.Hours(ctx, first, last)
	if err != nil {
		return gaps, err
	}
	log := textlog.NewWriter(out)
	for _, hour := range hours {
		segments, err := index.Segments(ctx, hour)
		if errors.Is(err, arrivals.ErrFrozen) {
			gaps.Expired = append(gaps.Expired, hour)
		} else if err != nil {
			return gaps, err
		}
		damage, err := journal.Read(ctx, files, segments, log.WriteBlock)
		if gaps.Damage = append(gaps.Damage, damage...); err != nil {
			return gaps, err
		}
	}
	return gaps, log.Flush()
}

// ExportSetAside is [Export] for the records that came for frozen hours.
func ExportSetAside(ctx context.Context, files store.Store, index *arrivals.Index, dates Dates, out io.Writer) (gaps Gaps, _ error) {
	if err := index.Sync(ctx); err != nil {
		return gaps, err
	}
	segments, err := index.SetAside(ctx)
	if err != nil {
		return gaps, err
	}
	first, last := dates.hours()
	segments = slices.DeleteFunc(segments, func(s journal.Segment) bool { return s.Hour < first || s.Hour > last })
	log := textlog.NewWriter(out)
	if gaps.Damage, err = journal.Read(ctx, files, segments, log.WriteBlock); err != nil {
		return gaps, err
	}
	return gaps, log.Flush()
}
