package decision

import (
	"math"
	"math/rand/v2"
	"sync/atomic"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/daypart"
	"example.com/sprocket/formats/snapshot"
)

// Follow gives the pacer an allocation plan in place of its snapshot's. Call it
// before the first round. A line that has been rebooked since is left out.
func (p *Pacer) Follow(plan snapshot.Plan) {
	if len(plan) == 0 {
		p.plans, p.weights = nil, nil
		return
	}
	p.plans, p.weights = make([]followed, len(p.left)), make([]atomic.Uint64, len(p.left))
	for _, line := range p.lines {
		p.plans[line.Slot()].LinePlan = plan.Of(line.Booking)
	}
}

// course is what the plan expects of a line today. It is zero without a plan.
type course struct {
	weight float64
	// morning and night are what should be left of the goal as the day starts and ends.
	morning, night float64
}

// followed is a line's plan, which may be nil, with its course for the last day asked about.
type followed struct {
	*snapshot.LinePlan
	day    daypart.Day
	course course
}

func (p *Pacer) courseOf(line snapshot.Line, c *calendar) course {
	if p.plans == nil {
		return course{}
	}
	f := &p.plans[line.Slot()]
	if f.LinePlan != nil && f.day != c.today {
		f.day, f.course = c.today, courseOn(c.today, line, f.LinePlan)
	}
	return f.course
}

func courseOn(today daypart.Day, line snapshot.Line, plan *snapshot.LinePlan) course {
	day := int(today - plan.First)
	if day < 0 || day+1 >= len(plan.Left) {
		return course{}
	}
	if line.Goal == 0 {
		return course{float64(plan.Weight), float64(line.DailyGoal), float64(plan.Left[day+1])}
	}
	return course{float64(plan.Weight), float64(plan.Left[day]), float64(plan.Left[day+1])}
}

// share returns the part of what is left of a goal that must be delivered today.
func (c course) share() float64 { return Ratio(c.morning-c.night, c.morning) }

// Feedback multiplies a weight by what is left of the goal, over what should be,
// to a power. So a line that has 1% too much left gets a third more weight.
const (
	feedbackGain = 30
	mostFeedback = 1e4 // either way, so that a hopeless line cannot starve the rest
)

// corrected returns the weight of a line that stands as it does. It is 0 without a plan.
func (c course) corrected(line snapshot.Line, s Standing, now *calendar) float64 {
	if c.weight == 0 {
		return 0
	}
	left := float64(line.Goal) - s.Delivered - s.Pending
	if line.Goal == 0 {
		left = float64(line.DailyGoal) - s.Today - s.Pending
	}
	today := c.morning - c.night
	expected := c.morning - today*now.progress(line)
	// Or the last minutes of a flight would compare nothing with nothing.
	cushion := 1 + today/100
	factor := math.Pow((max(0, left)+cushion)/(expected+cushion), feedbackGain)
	return c.weight * min(max(factor, 1/mostFeedback), mostFeedback)
}

// progress returns the part of today's traffic, within a line's dayparts, that has come.
func (c *calendar) progress(line snapshot.Line) float64 {
	traffic := curve{c.shape, line.Dayparts()}
	morning := traffic.until(startOf(c.today))
	return Ratio(traffic.until(c.now)-morning, traffic.until(startOf(c.today+1))-morning)
}

// rival is a line that waits for its turn in a request.
type rival struct {
	line   snapshot.Line
	seller int
	weight float64 // 0 if the plan lacks the line
}

// next deals out the request's lines, as the search does. But with a plan, the
// guaranteed lines that it has come sooner in proportion to their weights.
func (r *Response) next() (line snapshot.Line, seller int, found bool) {
	if len(r.rivals) == 0 {
		line, seller, found = r.search.Next(r.dice)
		if !found || r.hindsight == nil && (line.Priority != ad.Guaranteed || r.pacer == nil || !r.pacer.planned.Load()) {
			return line, seller, found
		}
		r.addRival(line, seller)
		for line, seller := range r.search.Tied() {
			r.addRival(line, seller)
		}
	}
	i, last := drawRival(r.rivals, r.dice), len(r.rivals)-1
	if r.hindsight != nil {
		i = r.rivalThen(i)
	}
	drawn := r.rivals[i]
	r.rivals[i], r.rivals = r.rivals[last], r.rivals[:last]
	return drawn.line, drawn.seller, true
}

func (r *Response) addRival(line snapshot.Line, seller int) {
	var weight float64
	if r.hindsight == nil {
		weight = math.Float64frombits(r.pacer.weights[line.Slot()].Load())
	}
	r.rivals = append(r.rivals, rival{line, seller, weight})
}

// drawRival gives a line without a weight the chance that it has without a
// plan. The others divide the rest of the chances by weight.
func drawRival(rivals []rival, dice *rand.Rand) int {
	drawn := dice.IntN(len(rivals))
	if rivals[drawn].weight == 0 {
		return drawn
	}
	var total float64
	for i := range rivals {
		total += rivals[i].weight
	}
	point := dice.Float64() * total
	for i := range rivals {
		if point -= rivals[i].weight; point < 0 {
			return i
		}
	}
	return drawn // only by rounding
}
