package forecast

import (
	"context"
	"slices"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
)

// Shortfalls returns, by id, the lines that the latest forecast expects to miss their
// goals, with only their ends, goals and shortfalls. It starts no query engine.
func Shortfalls(ctx context.Context, files store.Store) (map[int64]Line, error) {
	_, manifest, err := liveManifest(ctx, files)
	if err != nil || len(manifest.Partitions) == 0 {
		return nil, err
	}
	latest := manifest.Partitions[len(manifest.Partitions)-1].Files
	i := slices.IndexFunc(latest, func(f table.File) bool { return f.Table == table.ForecastLines })
	if i < 0 {
		return nil, nil
	}
	rows, err := table.ReadAll[table.ForecastLineRow](ctx, files, latest[i].Key)
	short := map[int64]Line{}
	for _, row := range rows {
		if row.Shortfall > 0 {
			short[row.LineItem] = Line{End: row.End, Goal: row.Goal, Shortfall: row.Shortfall}
		}
	}
	return short, err
}

// FallsShort reports whether a line that is now at a stage, with a goal and a last day,
// is expected to miss that goal. One that has been rebooked since may be in no danger.
func (l Line) FallsShort(stage decision.Stage, goal int64, end string) bool {
	return l.Shortfall > 0 && l.Goal == goal && l.End.String() == end && (stage == decision.Delivering || stage == decision.NotStarted)
}
