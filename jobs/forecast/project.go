package forecast

import (
	"context"
	"errors"
	"math"
	"slices"

	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/table"
	"example.com/sprocket/jobs/forecast/sample"
	"example.com/sprocket/jobs/forecast/simulate"
	"example.com/sprocket/jobs/forecast/traffic"
	"example.com/sprocket/jobs/push"
	"example.com/sprocket/warehouse/catalog"
)

// Projected is all that the later steps go by.
type Projected struct {
	Basis
	Days    []Day        `json:"days"`
	Traffic []table.File `json:"traffic,omitempty"`

	// The rest is there only if the basis has sampled requests.
	Snapshot   snapshot.Part `json:"snapshot,omitzero"`
	Projection string        `json:"projection,omitempty"`
	Delivered  string        `json:"delivered,omitempty"`
	// Parts is how many the simulation has.
	Parts int `json:"parts,omitempty"`
}

// Keys returns those of the files that the step made.
func (p Projected) Keys() []string {
	return slices.DeleteFunc(append(table.Keys(p.Traffic), p.Snapshot.Key, p.Projection, p.Delivered), func(key string) bool { return key == "" })
}

// Project projects each network's traffic from the start of a UTC date, lays the
// sample over it, and fixes the catalog and the deliveries that the run starts from.
func (j Job) Project(ctx context.Context, attempt string, asOf table.Date, days []Day) (out Projected, err error) {
	out = Projected{Basis: Basis{AsOf: asOf, Short: map[int64]int{}}, Days: days}
	prefix := keyPrefix(asOf, attempt)
	counts, err := j.readCounts(ctx, days)
	if err != nil {
		return out, err
	}
	outlooks, err := j.fit(ctx, &out.Basis, counts)
	if err != nil || len(outlooks) == 0 {
		return out, err
	}
	if out.Traffic, err = j.writeTraffic(ctx, prefix, asOf, outlooks); err != nil {
		return out, err
	}

	s, lastWeek, err := j.assemble(ctx, days)
	if err != nil || len(s.Days) == 0 {
		return out, err
	}
	s.TurnOver(counts.turnover(asOf))
	for _, day := range s.Days {
		out.Sampled += len(day.Requests)
	}
	byNetwork := map[int64]outlook{}
	for _, o := range outlooks {
		byNetwork[o.ID] = o
	}
	// One day more gives every zone its last date whole.
	projection := sample.Project(s, j.Config.Forecast.Seed, asOf.FirstHour(), Horizon+1, func(network int64, hour adlog.Hour) float64 {
		if o, known := byNetwork[network]; known {
			return o.model.At(wallHour(hour, o.Zone)).Value
		}
		return 0
	})
	delivered, err := j.delivered(ctx, asOf)
	if err != nil {
		return out, err
	}
	delivered.Add(lastWeek)
	out.Projection, out.Delivered, out.Parts = prefix+".projection", prefix+".delivered", simulate.Parts(projection)
	if err := errors.Join(put(ctx, j.Files, out.Projection, projection), put(ctx, j.Files, out.Delivered, delivered)); err != nil {
		return out, err
	}
	out.Snapshot, err = push.Job{Catalog: j.Catalog, Files: j.Files, Temp: j.Config.Home.Temp()}.Draft(ctx, s.VideoKeys())
	return out, err
}

// outlook is a network whose traffic can be projected.
type outlook struct {
	catalog.Network
	model *traffic.Model
}

// fit returns the networks with enough history, in order, and notes what the basis lacks.
func (j Job) fit(ctx context.Context, p *Basis, counts counts) (outlooks []outlook, _ error) {
	networks, err := j.Catalog.Networks(ctx)
	if err != nil {
		return nil, err
	}
	assumptions, err := ReadAssumptions(ctx, j.Files)
	if err != nil {
		return nil, err
	}
	if p.Unloaded, err = j.unloaded(ctx, counts); err != nil {
		return nil, err
	}
	seeds := map[string]traffic.Series{}
	for _, seed := range assumptions.Seeds {
		seeds[seed.Name] = seed
	}
	for _, network := range networks {
		history := counts.history(network, seeds, p.AsOf)
		model, err := traffic.Fit(history, assumptions.Adjustments)
		if short, isShort := errors.AsType[traffic.ShortError](err); !isShort {
			outlooks, p.Networks = append(outlooks, outlook{network, model}), append(p.Networks, network.ID)
		} else if len(history.Points) > 0 {
			p.Short[network.ID] = short.Days
		}
	}
	return outlooks, nil
}

func (j Job) writeTraffic(ctx context.Context, prefix string, asOf table.Date, outlooks []outlook) ([]table.File, error) {
	w := table.Create[table.ForecastTrafficRow](ctx, j.Files, prefix, table.ForecastTraffic)
	defer w.Discard()
	for _, o := range outlooks {
		for date := table.DateOf(asOf.Midnight().In(o.Zone)); date < asOf+Horizon; date++ {
			e := o.model.On(date.Midnight())
			*w.Add() = table.ForecastTrafficRow{
				Forecast: table.Forecast{AsOf: asOf, Network: o.ID}, Date: date, Requests: whole(e.Value), Low: whole(e.Low), High: whole(e.High),
			}
		}
	}
	return table.Commit(w)
}

func whole(count float64) int64 { return int64(math.Round(count)) }
