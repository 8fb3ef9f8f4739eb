package traffic

import (
	"math"
	"slices"
)

// In this package's slices NaN is a missing value.

func missing(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

func present(values []float64) []float64 { return slices.DeleteFunc(slices.Clone(values), math.IsNaN) }

func square(x float64) float64 { return x * x }

func mean(values []float64) float64 {
	var sum, n float64
	for _, v := range values {
		if !math.IsNaN(v) {
			sum, n = sum+v, n+1
		}
	}
	return sum / n
}

// quantile interpolates between the values present, and is NaN if none is.
func quantile(values []float64, q float64) float64 {
	sorted := present(values)
	if len(sorted) == 0 {
		return math.NaN()
	}
	slices.Sort(sorted)
	whole, part := math.Modf(q * float64(len(sorted)-1))
	low := int(whole)
	return sorted[low] + part*(sorted[min(low+1, len(sorted)-1)]-sorted[low])
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// madToDeviation makes a normal sample's median absolute deviation its standard one.
const madToDeviation = 1.4826

// deviation is a standard deviation from a center that outliers do not move.
func deviation(values []float64, center float64) float64 {
	distances := make([]float64, len(values))
	for i, v := range values {
		distances[i] = math.Abs(v - center)
	}
	return madToDeviation * median(distances)
}

// reach is how far from what is expected a value may lie before it is a spike:
// Huber's 1.345 deviations, but never less than chance moves a count. That keeps
// a small count, whose median is below its mean, from being projected too low.
// The unit is what a single count comes to in the values, which may be shares.
func reach(expected, deviation, unit float64) float64 {
	return max(1.345*deviation, 3*math.Sqrt(unit*(expected+unit)))
}

// center is the mean of the values once their spikes and dips are cut off.
func center(values []float64, unit float64) float64 {
	middle := median(values)
	limit := reach(middle, deviation(values, middle), unit)
	cut := present(values)
	for i, v := range cut {
		cut[i] = min(max(v, middle-limit), middle+limit)
	}
	return mean(cut)
}

// credibility is the share of some groups' differences that is no noise, given
// the variance between their means and that which noise alone would give them.
func credibility(between, noise float64) float64 {
	if between <= noise {
		return 0
	}
	return 1 - noise/between
}

// everySeventh returns the values of one weekday.
func everySeventh(values []float64, first int) (picked []float64) {
	for i := first; i < len(values); i += week {
		picked = append(picked, values[i])
	}
	return picked
}

// scaleTo makes values sum to a total, evenly if all are 0.
func scaleTo(values []float64, total float64) {
	average := mean(values)
	for i := range values {
		if average > 0 {
			values[i] /= average
		} else {
			values[i] = 1
		}
		values[i] *= total / float64(len(values))
	}
}
