package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

// Plan is the forecast's allocation of supply among guaranteed lines, in order of their ids.
type Plan []LinePlan

// LinePlan is one line's part of a [Plan].
type LinePlan struct {
	PlannedLine
	// Left is what should be left of the goal as each day starts, from the first
	// day to that after the last. The plan says nothing of other days. For a line
	// with only a daily goal, it is what should have been left of the day before's.
	Left []float32 `json:"left"`
}

// PlannedLine is the part of a [LinePlan] that has a fixed size.
type PlannedLine struct {
	Promise
	// Weight sets the line's chance against the others that want a request.
	Weight float32     `json:"weight"`
	First  daypart.Day `json:"first"` // on the seller's clock
}

// Promise is the terms of a line for which a plan was made.
type Promise struct {
	ID        int64         `json:"id"`
	Goal      int64         `json:"goal"`
	DailyGoal int64         `json:"daily_goal"`
	Flight    daypart.Dates `json:"flight"`
}

// Promise returns the terms on which a plan depends.
func (b Booking) Promise() Promise { return Promise{b.ID, b.Goal, b.DailyGoal, b.Flight} }

// Of returns a line's plan, or nil if there is none for its present terms.
func (p Plan) Of(b Booking) *LinePlan {
	i, found := slices.BinarySearchFunc(p, b.ID, func(l LinePlan, id int64) int { return cmp.Compare(l.ID, id) })
	if !found || b.Priority != ad.Guaranteed || p[i].Promise != b.Promise() {
		return nil
	}
	return &p[i]
}

type planRow struct {
	PlannedLine
	left span
}

// SetPlan gives the file a plan, and the number under which that was published.
// An overlay's replaces the base's whole, unless it has the same number: then it may be left out.
func (b *Builder) SetPlan(number int64, plan Plan) {
	b.planNumber = number
	for _, line := range plan {
		b.plans = append(b.plans, planRow{line.PlannedLine, extend(&b.planDays, line.Left...)})
	}
}

// Plan returns the plan that was pushed with the snapshot, if any.
func (s *Snapshot) Plan() Plan {
	top := &s.layers[0]
	if base := &s.layers[len(s.layers)-1]; base.part.Plan == top.part.Plan {
		top = base
	}
	plan := make(Plan, len(top.plans))
	for i, row := range top.plans {
		plan[i] = LinePlan{row.PlannedLine, within(top.planDays, row.left)}
	}
	return plan
}

// plans is where plans wait for the next push.
const plans store.Series = store.Private + "/plans"

type planFile struct {
	Version int  `json:"version"`
	Lines   Plan `json:"lines"`
}

// PublishPlan leaves a plan for pushes to take, in place of any before it.
func PublishPlan(ctx context.Context, files store.Store, plan Plan) error {
	text, err := json.Marshal(planFile{version, plan})
	if err != nil {
		return err
	}
	for {
		last, lastText, err := plans.Last(ctx, files)
		if err != nil || slices.Equal(text, lastText) {
			return err
		}
		if err := frame.DecodeJSON(lastText, version, new(planFile)); errors.Is(err, frame.ErrNewer) {
			return fmt.Errorf("%s: %w", plans.Key(last), err)
		}
		if err = plans.Add(ctx, files, last+1, text); err == nil {
			return plans.Trim(ctx, files, last+1)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// CopyPlan gives a store another's latest plan, and reports whether that was new.
func CopyPlan(ctx context.Context, from, to store.Store) (copied bool, _ error) {
	return plans.CopyLast(ctx, from, to, nil)
}

// PlanNumber returns the number of the latest plan without reading it. It is 0 if there is none.
func PlanNumber(ctx context.Context, files store.Store) (int64, error) {
	return plans.LastNumber(ctx, files)
}

type decodedPlan struct {
	text []byte
	plan Plan
}

// lastDecoded spares each edit of the catalog the parsing of megabytes that change once a day.
var lastDecoded atomic.Pointer[decodedPlan]

// LatestPlan returns the plan that was published last, and its number. One that
// is damaged is empty: it must never hold up a push. Callers share it, and must not change it.
func LatestPlan(ctx context.Context, files store.Store) (number int64, _ Plan, _ error) {
	number, text, err := plans.Last(ctx, files)
	if err != nil {
		return 0, nil, fmt.Errorf("read the allocation plan: %w", err)
	}
	if last := lastDecoded.Load(); last != nil && slices.Equal(last.text, text) {
		return number, last.plan, nil
	}
	var file planFile
	if json.Unmarshal(text, &file) == nil && file.Version <= version { // frame.DecodeJSON would parse it twice
		lastDecoded.Store(&decodedPlan{text, file.Lines})
		return number, file.Lines, nil
	}
	if err := frame.DecodeJSON(text, version, &file); errors.Is(err, frame.ErrNewer) {
		return number, nil, fmt.Errorf("%s: %w", plans.Key(number), err)
	}
	return number, nil, nil
}
