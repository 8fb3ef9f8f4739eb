package forecast

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/sample"
	"example.com/sprocket/jobs/forecast/traffic"
	"example.com/sprocket/warehouse/catalog"
	"example.com/sprocket/warehouse/generation"
)

const (
	daysFolder = "forecast/days"
	// oldestSample is the age in days past which traffic is too old to stand for what is to come.
	oldestSample = 14
)

// Day is a past UTC day that has logs. Its files are named after what went into
// them, so each run finds those that an earlier one made.
type Day struct {
	Date  table.Date `json:"date"`
	Tally string     `json:"tally"`
	// Sample is empty if the day is only counted.
	Sample string `json:"sample,omitempty"`
}

// Keys returns those of the day's files.
func (d Day) Keys() []string {
	return slices.DeleteFunc([]string{d.Tally, d.Sample}, func(key string) bool { return key == "" })
}

// Days chooses, latest first, the days that a forecast learns from, given what
// identifies each one's logs: nothing if it has none. The latest of each weekday is sampled.
// Of the days before frozen, whose logs have expired, it takes only what earlier runs have left,
// under whatever expire_after.
func (j Job) Days(ctx context.Context, asOf, frozen table.Date, identify func(table.Date) (string, error)) (days []Day, err error) {
	var sampled [7]bool
	var stored []generation.Holding
	if asOf-traffic.Window < frozen {
		if stored, err = DayFiles(ctx, j.Files); err != nil {
			return nil, err
		}
	}
	for age := table.Date(1); age <= traffic.Window; age++ {
		day := Day{Date: asOf - age}
		logs, err := identify(day.Date)
		if err != nil {
			return nil, err
		}
		if logs == "" {
			continue
		}
		keyOf := func(kind string) string {
			prefix := fmt.Sprintf("%s/%v-%s-", daysFolder, day.Date, logs)
			if day.Date >= frozen {
				return fmt.Sprintf("%s%d-%s", prefix, j.Config.Warehouse.ExpireAfter.Milliseconds(), kind)
			}
			if i := slices.IndexFunc(stored, func(f generation.Holding) bool {
				return strings.HasPrefix(f.Key, prefix) && strings.HasSuffix(f.Key, "-"+kind)
			}); i >= 0 {
				return stored[i].Key
			}
			return ""
		}
		if day.Tally = keyOf(formatOf[sample.Tally]() + ".tally"); day.Tally == "" {
			continue
		}
		if age <= oldestSample && !sampled[age%7] {
			day.Sample = keyOf(fmt.Sprintf("%d-%d-%s.sample", j.Config.Forecast.SampleSize, j.Config.Forecast.Seed, formatOf[sample.Drawn]()))
			sampled[age%7] = day.Sample != ""
		}
		days = append(days, day)
	}
	return days, nil
}

// DayFiles returns the stored files of past days.
func DayFiles(ctx context.Context, files store.Store) (all []generation.Holding, _ error) {
	for info, err := range files.List(ctx, daysFolder) {
		if err != nil {
			return nil, err
		}
		name := path.Base(info.Key)
		if date, err := time.Parse(time.DateOnly, name[:min(len(name), len(time.DateOnly))]); err == nil {
			all = append(all, generation.Holding{Kind: generation.SamplesKind, Date: table.DateOf(date), Key: info.Key, Bytes: info.Size})
		}
	}
	return all, nil
}

// Sample makes those of a day's files that are missing.
func (j Job) Sample(ctx context.Context, day Day, logs *sample.Logs) (err error) {
	var missing []string
	for _, key := range day.Keys() {
		if exists, err := store.Exists(ctx, j.Files, key); err != nil {
			return err
		} else if !exists {
			missing = append(missing, key)
		}
	}
	var tally sample.Tally
	var drawn sample.Drawn
	switch {
	case slices.Contains(missing, day.Sample):
		design := sample.Design{Seed: j.Config.Forecast.Seed, Size: j.Config.Forecast.SampleSize, Shelves: j.Catalog.Shelves}
		tally, drawn, err = sample.Draw(ctx, j.Files, logs, design)
	case len(missing) > 0:
		tally, err = sample.Count(ctx, j.Files, logs)
	}
	if err != nil {
		return err
	}
	for _, key := range missing {
		if key == day.Tally {
			err = put(ctx, j.Files, key, tally)
		} else {
			err = put(ctx, j.Files, key, drawn)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) { // else another attempt was quicker
			return err
		}
	}
	return nil
}

// assemble joins the sampled days. It also tallies their requests as pacing does.
func (j Job) assemble(ctx context.Context, days []Day) (s sample.Sample, tally fleet.Tally, _ error) {
	var all []sample.Drawn
	keys := sample.Keys{Sites: map[int64]string{}, Videos: map[int64]string{}}
	for _, day := range slices.Backward(days) {
		if day.Sample == "" {
			continue
		}
		drawn, err := get[sample.Drawn](ctx, j.Files, day.Sample)
		if err != nil {
			return s, tally, err
		}
		if len(drawn.Requests) > 0 {
			all = append(all, drawn)
		}
	}
	sample.Align(all)
	for _, drawn := range all {
		for i := range drawn.Requests {
			r := &drawn.Requests[i]
			keys.Sites[r.Site], keys.Videos[r.Video] = "", ""
			for _, network := range slices.Compact([]int64{r.Owner, r.Distributor}) {
				tally.AddRequests(fleet.Period{Network: network, Hour: r.RequestTime.Hour()}, float64(r.Weight))
			}
		}
	}
	if err := errors.Join(j.Catalog.FillKeys(ctx, catalog.Sites, keys.Sites), j.Catalog.FillKeys(ctx, catalog.Videos, keys.Videos)); err != nil {
		return s, tally, err
	}
	return sample.Assemble(all, keys), tally, nil
}

// collectDays deletes the files of other days than some, unless a run under way may have just made them.
func (j Job) collectDays(ctx context.Context, days []Day, now time.Time) error {
	needed := map[string]bool{}
	for _, day := range days {
		needed[day.Tally], needed[day.Sample] = true, true
	}
	for info, err := range j.Files.List(ctx, daysFolder) {
		format := info.Key[strings.LastIndex(info.Key, "-")+1:]
		if err == nil && !needed[info.Key] && !isNewer(format) && now.Sub(info.Written) > traffic.Day {
			err = j.Files.Delete(ctx, info.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
