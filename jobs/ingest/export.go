package ingest

import (
	"context"
	"io"
	"slices"
	"time"

	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/textlog"
	"example.com/sprocket/internal/store"
)

// Dates is a span of UTC dates, each given as its midnight. It includes both
// ends, and is open at one that is zero.
type Dates struct{ From, To time.Time }

func (d Dates) contain(t time.Time) bool {
	return !t.Before(d.From) && (d.To.IsZero() || t.Before(d.To.AddDate(0, 0, 1)))
}

// Export writes the records of requests made on some dates as one text log,
// arrival by arrival. It returns the damaged blocks that it had to leave out.
func Export(ctx context.Context, files store.Store, dates Dates, out io.Writer) (damage []journal.Damage, err error) {
	log := textlog.NewWriter(out)
	for arrival, err := range journal.Entries(ctx, files, 0) {
		if err != nil {
			return damage, err
		}
		segments := slices.DeleteFunc(arrival.Segments, func(s journal.Segment) bool { return !dates.contain(s.Hour.Start().Time()) })
		skipped, err := journal.Read(ctx, files, segments, log.WriteBlock)
		if damage = append(damage, skipped...); err != nil {
			return damage, err
		}
	}
	return damage, log.Flush()
}
