package dags

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/forecast"
	"example.com/sprocket/jobs/forecast/sample"
	"example.com/sprocket/jobs/retention"
	"example.com/sprocket/scheduler"
	"example.com/sprocket/warehouse/arrivals"
	"example.com/sprocket/warehouse/generation"
)

// The forecast DAG and its tasks.
const (
	Forecast = "forecast"

	sampleTask   = "sample"
	projectTask  = "project"
	planTask     = "plan"
	simulateTask = "simulate"
	publishTask  = "publish"
)

func (e *env) forecaster() forecast.Job {
	return forecast.Job{Config: e.config, Files: e.files, Catalog: e.catalog}
}

// asOf returns the UTC date from whose start a run looks ahead.
func asOf(step scheduler.Step) table.Date { return table.DateOf(step.Interval.End.UTC()) }

// ForecastTarget returns the step that publishes the forecast as of a UTC date.
func (p *Pipeline) ForecastTarget(date table.Date) (scheduler.Step, error) {
	latest, err := p.Latest(Forecast)
	step := scheduler.Step{DAG: Forecast, Task: publishTask, Interval: latest}
	days := int(date - asOf(step))
	step.Interval = scheduler.Interval{Start: latest.Start.AddDate(0, 0, days), End: latest.End.AddDate(0, 0, days)}
	return step, err
}

type sampleJob struct{ *env }

type sampleInput struct {
	forecast.Day
	// Segments is how many of each hour's the day's files are named after.
	Segments [24]int `json:"segments"`
}

func (j sampleJob) Refresh(ctx context.Context) error { return j.arrivals.Sync(ctx) }

// Changes names none: a forecast is of what was known then, and late logs go into the next.
func (sampleJob) Changes(_ context.Context, since string) ([]scheduler.Interval, string, error) {
	return nil, since, nil
}

func (j sampleJob) Plan(ctx context.Context, step scheduler.Step, _ scheduler.Upstream) (parts []scheduler.Part, _ error) {
	kept, err := retention.Current(ctx, j.files, j.arrivals)
	if err != nil {
		return nil, err
	}
	if kept.Covers(generation.ForecastsKind, asOf(step)) {
		return nil, fmt.Errorf("the forecasts before %s have expired under retention.forecasts", kept.Forecasts)
	}
	inputs, costs := map[table.Date]sampleInput{}, map[table.Date]int64{}
	days, err := j.forecaster().Days(ctx, asOf(step), kept.Logs, func(date table.Date) (string, error) {
		if date < kept.Logs {
			logged, err := j.arrivals.Logged(ctx, date.FirstHour(), (date+1).FirstHour()-1)
			return identify(logged), err
		}
		logs, err := j.logsOn(ctx, date)
		in, logged := sampleInput{}, map[adlog.Hour]arrivals.Logged{}
		for hour, segments := range logs.Hours {
			in.Segments[hour] = len(segments)
			for _, s := range segments {
				costs[date] += s.Placements
				logged[s.Hour] = logged[s.Hour].Plus(arrivals.Logged{Records: s.Records, Through: s.Arrival})
			}
		}
		inputs[date] = in
		return identify(logged), err
	})
	for _, day := range days {
		in := sampleInput{day, inputs[day.Date].Segments}
		parts = append(parts, scheduler.Part{Name: day.Date.String(), Input: encode(in), Fingerprint: fingerprint(day), Cost: costs[day.Date]})
	}
	return parts, err
}

// identify names a day's logs by what is still known of them once they have expired.
func identify(logged map[adlog.Hour]arrivals.Logged) string {
	maps.DeleteFunc(logged, func(_ adlog.Hour, logs arrivals.Logged) bool { return logs.Records == 0 })
	if len(logged) == 0 {
		return ""
	}
	return fingerprint(logged)
}

func (j sampleJob) logsOn(ctx context.Context, date table.Date) (logs sample.Logs, err error) {
	logs.First, logs.ExpireAfter = date.FirstHour(), j.config.Warehouse.ExpireAfter
	for hour := 0; hour < len(logs.Hours) && err == nil; hour++ {
		logs.Hours[hour], err = j.arrivals.Segments(ctx, logs.First+adlog.Hour(hour))
	}
	return logs, err
}

func (j sampleJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[sampleInput](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	output := scheduler.Output{Manifest: encode(in.Day), Digest: attempt.Part.Fingerprint, Scratch: in.Keys()}
	logs, err := j.logsOn(ctx, in.Date)
	if errors.Is(err, arrivals.ErrFrozen) && in.Segments == [24]int{} { // it was planned for the files that it has
		return output, nil
	} else if err != nil {
		return scheduler.Output{}, err
	}
	for hour, segments := range logs.Hours {
		logs.Hours[hour] = segments[:min(len(segments), in.Segments[hour])]
	}
	return output, j.forecaster().Sample(ctx, in.Day, &logs)
}

type projectJob struct{ *env }

func (j projectJob) Plan(ctx context.Context, _ scheduler.Step, upstream scheduler.Upstream) ([]scheduler.Part, error) {
	days, daysErr := manifestsOf[forecast.Day](partsOf(upstream[sampleTask]))
	position, catalogErr := j.catalog.Position(ctx)
	assumptions, assumptionsErr := forecast.ReadAssumptions(ctx, j.files)
	live, liveErr := generation.Live(ctx, j.files)
	if err := errors.Join(daysErr, catalogErr, assumptionsErr, liveErr); err != nil {
		return nil, err
	}
	counted := maps.Clone(live.Manifests)
	delete(counted, generation.Forecasts)
	delete(counted, generation.Names)
	delete(counted, generation.Probes)
	return []scheduler.Part{{Input: encode(days), Fingerprint: fingerprint(days, position, assumptions.Number, counted, j.config.Forecast, forecast.Formats())}}, nil
}

func (j projectJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	days, err := inputOf[[]forecast.Day](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	out, err := j.forecaster().Project(ctx, attempt.ID, asOf(attempt.Step), days)
	return scheduler.Output{Manifest: encode(out), Digest: attempt.ID, Scratch: out.Keys()}, err
}

type planJob struct{ *env }

func (planJob) Plan(_ context.Context, _ scheduler.Step, upstream scheduler.Upstream) ([]scheduler.Part, error) {
	return []scheduler.Part{partFor("", partsOf(upstream[projectTask])[0].Manifest)}, nil
}

func (j planJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[forecast.Projected](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	out, err := j.forecaster().Plan(ctx, attempt.ID, in)
	output := scheduler.Output{Manifest: encode(out), Digest: attempt.ID}
	if out.Sampled > 0 {
		output.Scratch = []string{out.Inventory, out.Plan}
	}
	return output, err
}

type simulateJob struct{ *env }

type simulateInput struct {
	forecast.Planned
	Part int `json:"part"`
}

func (simulateJob) Plan(_ context.Context, _ scheduler.Step, upstream scheduler.Upstream) (parts []scheduler.Part, _ error) {
	planned, err := manifestsOf[forecast.Planned](partsOf(upstream[planTask]))
	if err != nil {
		return nil, err
	}
	for i := range planned[0].Parts {
		parts = append(parts, partFor(fmt.Sprint("viewers-", i), simulateInput{planned[0], i}))
	}
	return parts, nil
}

func (j simulateJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[simulateInput](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	key, err := j.forecaster().Simulate(ctx, attempt.ID, in.Planned, in.Part)
	return scheduler.Output{Manifest: encode(key), Digest: attempt.ID, Scratch: []string{key}}, err
}

type publishForecastJob struct{ *env }

type publishInput struct {
	forecast.Planned
	Simulated []string `json:"simulated"`
}

func (publishForecastJob) Plan(_ context.Context, _ scheduler.Step, upstream scheduler.Upstream) ([]scheduler.Part, error) {
	planned, plannedErr := manifestsOf[forecast.Planned](partsOf(upstream[planTask]))
	simulated, simulatedErr := manifestsOf[string](partsOf(upstream[simulateTask]))
	if err := errors.Join(plannedErr, simulatedErr); err != nil {
		return nil, err
	}
	return []scheduler.Part{partFor("", publishInput{planned[0], simulated})}, nil
}

func (j publishForecastJob) Run(ctx context.Context, attempt scheduler.Attempt) (scheduler.Output, error) {
	in, err := inputOf[publishInput](attempt)
	if err != nil {
		return scheduler.Output{}, err
	}
	if err := j.forecaster().Publish(ctx, attempt.ID, in.Planned, in.Simulated); err != nil {
		return scheduler.Output{}, err
	}
	if err := in.KnowsDelivery(forecast.AllNetworks); err != nil {
		fmt.Fprintln(attempt.Log, err)
	} else {
		fmt.Fprintf(attempt.Log, "forecast %d days from %v, on a sample of %d requests\n", forecast.Horizon, in.AsOf, in.Sampled)
	}
	return scheduler.Output{Digest: attempt.ID}, nil
}
