package forecast

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/forecast/traffic"
	"example.com/sprocket/warehouse/catalog"
)

const assumptionFiles store.Series = "forecast/assumptions"

// Assumptions is what people have told the forecast. Each series is named by a
// network's id, and is on its clock.
type Assumptions struct {
	Number  int64 `json:"-"` // 0 if there are none
	Version int   `json:"version"`
	// Seeds are traffic from before the logs.
	Seeds       []traffic.Series    `json:"seeds,omitempty"`
	Adjustments traffic.Adjustments `json:"adjustments,omitempty"`
}

func seriesOf(network int64) string { return strconv.FormatInt(network, 10) }

// ReadAssumptions returns those in force.
func ReadAssumptions(ctx context.Context, files store.Store) (a Assumptions, _ error) {
	number, text, err := assumptionFiles.Last(ctx, files)
	if err != nil || number == 0 {
		return a, err
	}
	if err := frame.DecodeJSON(text, version, &a); err != nil {
		return a, fmt.Errorf("%s: %w", assumptionFiles.Key(number), err)
	}
	a.Number = number
	return a, nil
}

func (j Job) changeAssumptions(ctx context.Context, change func(*Assumptions)) error {
	for {
		a, err := ReadAssumptions(ctx, j.Files)
		if err != nil {
			return err
		}
		change(&a)
		a.Version = version
		text, err := json.Marshal(a)
		if err != nil {
			return err
		}
		if err := store.Put(ctx, j.Files, assumptionFiles.Key(a.Number+1), text); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// Seed stores networks' past traffic, in place of what they were seeded with before.
func (j Job) Seed(ctx context.Context, histories []traffic.History) error {
	networks, err := j.Catalog.Networks(ctx)
	if err != nil {
		return err
	}
	var seeds []traffic.Series
	seeded := map[string]bool{}
	for _, h := range histories {
		network, err := networkNamed(networks, h.Name)
		if err != nil {
			return err
		}
		seed := h.In(network.Zone)
		if seed.Name = seriesOf(network.ID); seeded[seed.Name] {
			return SeriesError{h.Name, fmt.Sprintf("is network %d, as another is: keep one", network.ID)}
		}
		since := seed.Points[len(seed.Points)-1].Time.Add(-traffic.Window * traffic.Day)
		seed.Points = slices.DeleteFunc(slices.Clone(seed.Points), func(p traffic.Point) bool { return p.Time.Before(since) })
		seeds, seeded[seed.Name] = append(seeds, seed), true
	}
	return j.changeAssumptions(ctx, func(a *Assumptions) {
		a.Seeds = append(slices.DeleteFunc(a.Seeds, func(s traffic.Series) bool { return seeded[s.Name] }), seeds...)
	})
}

// Adjust replaces all adjustments.
func (j Job) Adjust(ctx context.Context, adjustments traffic.Adjustments) error {
	networks, err := j.Catalog.Networks(ctx)
	if err != nil {
		return err
	}
	adjustments = slices.Clone(adjustments)
	for i, a := range adjustments {
		if a.Series != "" {
			network, err := networkNamed(networks, a.Series)
			if err != nil {
				return err
			}
			adjustments[i].Series = seriesOf(network.ID)
		}
	}
	return j.changeAssumptions(ctx, func(a *Assumptions) { a.Adjustments = adjustments })
}

// SeriesError says that a series in a user's file does not stand for one network.
type SeriesError struct{ series, fault string }

func (e SeriesError) Error() string { return "series " + sheet.Quote(e.series) + " " + e.fault }

// networkNamed finds a network by id, or else by name.
func networkNamed(networks []catalog.Network, series string) (catalog.Network, error) {
	var named []catalog.Network
	for _, n := range networks {
		if seriesOf(n.ID) == series {
			return n, nil
		}
		if strings.EqualFold(n.Name, series) {
			named = append(named, n)
		}
	}
	if len(named) != 1 {
		return catalog.Network{}, SeriesError{series, fmt.Sprintf("is the id or name of %d networks: give one network's id", len(named))}
	}
	return named[0], nil
}
