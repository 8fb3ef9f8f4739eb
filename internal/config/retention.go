package config

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// Retention says how long each kind of data is kept. docs/retention.md describes the kinds.
type Retention struct {
	Logs      Days `yaml:"logs"`
	Facts     Days `yaml:"facts"`
	Viewers   Days `yaml:"viewers"`
	Hourly    Days `yaml:"hourly"`
	Daily     Days `yaml:"daily"`
	Samples   Days `yaml:"samples"`
	Forecasts Days `yaml:"forecasts"`
	// Withdrawn counts from the withdrawal.
	Withdrawn Days `yaml:"withdrawn"`
}

// Days is a number of whole days before today, written like 90d.
type Days int32

const (
	// Forever is written as forever.
	Forever Days = 0
	// FactsMargin is how much longer than logs facts are kept. A local day that still
	// takes late logs may begin up to 26 hours before the oldest of them.
	FactsMargin Days = 2
)

var someDays = regexp.MustCompile(`^([1-9]\d{0,4}) ?(?:d|days?)$`)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Days) UnmarshalText(text []byte) error {
	match := someDays.FindSubmatch(text)
	if match == nil {
		if *d = Forever; string(text) != d.String() {
			return fmt.Errorf("%q is neither forever nor a number of days from 1, such as 90d", text)
		}
		return nil
	}
	n, err := strconv.ParseInt(string(match[1]), 10, 32)
	*d = Days(n)
	return err
}

// MarshalText implements [encoding.TextMarshaler].
func (d Days) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Days) String() string {
	if d == Forever {
		return "forever"
	}
	return fmt.Sprintf("%dd", int32(d))
}

// check keeps anything from expiring before what it is made from, which would only make it again.
func (r Retention) check(expireAfter time.Duration) error {
	if r.Logs != Forever && float64(r.Logs) <= expireAfter.Hours()/24 {
		return fmt.Errorf("retention.logs must be longer than warehouse.expire_after, as events arrive for %g hours after their request", expireAfter.Hours())
	}
	const remade = "they would be made again from those"
	for _, rule := range []struct {
		kind, source string
		kept, than   Days
		margin       Days
		why          string
	}{
		{"facts", "logs", r.Facts, r.Logs, FactsMargin, "a late log needs the facts of its whole local day"},
		{"viewers", "facts", r.Viewers, r.Facts, 0, "those hold viewers' hashes too"},
		{"hourly", "facts", r.Hourly, r.Facts, 0, remade},
		{"daily", "hourly", r.Daily, r.Hourly, 0, "those hold the same counts"},
		{"daily", "viewers", r.Daily, r.Viewers, 0, "those hold the same counts"},
		{"samples", "logs", r.Samples, r.Logs, 0, remade},
	} {
		switch {
		case rule.kept == Forever:
		case rule.than == Forever:
			return fmt.Errorf("retention.%s needs retention.%s to be set too: %s", rule.kind, rule.source, rule.why)
		case rule.kept < rule.than+rule.margin:
			return fmt.Errorf("retention.%s must be at least %v while retention.%s is %v: %s", rule.kind, rule.than+rule.margin, rule.source, rule.than, rule.why)
		}
	}
	return nil
}
