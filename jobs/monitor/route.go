package monitor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sprocket/jobs/monitor/notify"
)

const (
	// claimFor is how long others leave a delivery to the process that has begun it.
	claimFor = 2 * time.Minute
	// The pause after a failure doubles from the one to the other.
	firstPause, longestPause = 15 * time.Second, 5 * time.Minute
	// toleratedFailures in a row raise no alert of their own.
	toleratedFailures = 2
	noticesPerMessage = 100

	deliveryCheck = "delivery"
	undelivered   = "undelivered"
)

// route is how far one channel has come through the notices.
type route struct {
	// Began is the last notice from before the channel was set up. Of those it gets only the ones that stand.
	Began   int64 `json:"began"`
	Through int64 `json:"through"`
	// Claimed is when a delivery began that has yet to end.
	Claimed time.Time `json:"claimed,omitzero"`
	// Failures counts those in a row. Failed and Error are of the last.
	Failures int       `json:"failures,omitzero"`
	Failed   time.Time `json:"failed,omitzero"`
	Error    string    `json:"error,omitzero"`
}

func (b *Book) addRoute(channel string) {
	if _, known := b.Routes[channel]; !known {
		b.Routes[channel] = route{Began: b.Numbered}
	}
}

// claim returns the notices that a channel is to be sent now, and keeps others from sending them.
func (b *Book) claim(channel string, now time.Time, impatient bool) []Notice {
	r, known := b.Routes[channel]
	pause := min(firstPause<<min(max(r.Failures-1, 0), 10), longestPause)
	if !known || now.Sub(r.Claimed).Abs() < claimFor || !impatient && now.Sub(r.Failed).Abs() < pause {
		return nil
	}
	due := slices.DeleteFunc(slices.Clone(b.Notices), func(n Notice) bool {
		ofItself := n.Kind == undelivered && n.Subject == channel
		return n.Number <= r.Through || n.Number <= r.Began && !b.stands(n) || ofItself
	})
	if len(due) == 0 {
		r = route{Through: b.Numbered}
	} else {
		r.Claimed = now
	}
	b.Routes[channel] = r
	return due[:min(len(due), noticesPerMessage)]
}

// settle ends a claim.
func (b *Book) settle(channel string, through int64, failure error, now time.Time) {
	r := b.Routes[channel]
	if failure == nil {
		r = route{Began: r.Began, Through: max(r.Through, through)}
	} else {
		r.Claimed, r.Failures, r.Failed, r.Error = time.Time{}, r.Failures+1, now, failure.Error()
	}
	b.Routes[channel] = r
}

// failing is the check of the channels themselves.
func (b Book) failing(channels []notify.Channel) (r result) {
	for _, channel := range channels {
		if route := b.Routes[channel.Name()]; route.Failures > toleratedFailures {
			r.findings = append(r.findings, Finding{
				Kind: undelivered, Subject: channel.Name(), Priority: P2,
				Message: fmt.Sprintf("Alerts cannot be sent by %s, and wait: %s", channel.Name(), route.Error),
			})
		}
	}
	return r
}

// compose puts notices in one message, so that an outage is not a flood. Its subject is the most urgent.
func compose(notices []Notice, console string) notify.Message {
	headline := func(n Notice) string { return fmt.Sprintf("%v %s: %s", n.Priority, n.State, n.Key) }
	var text strings.Builder
	top := notices[0]
	for _, n := range notices {
		if n.State == top.State && n.Priority < top.Priority || n.State == Firing && top.State == Resolved {
			top = n
		}
		if fmt.Fprintln(&text, headline(n)); n.State == Resolved {
			fmt.Fprintf(&text, "It ended at %s, after %v. It was: %s\n\n", Time(n.At), n.At.Sub(n.Since).Round(time.Second), n.Message)
			continue
		}
		fmt.Fprintf(&text, "%s\nOpen since %s.\n", n.Message, Time(n.Since))
		if console != "" && n.Page != "" {
			fmt.Fprintln(&text, console+n.Page)
		}
		fmt.Fprintln(&text)
	}
	subject := "[Sprocket] " + headline(top)
	if len(notices) > 1 {
		subject += fmt.Sprintf(", and %d more", len(notices)-1)
	}
	return notify.Message{Kind: "alerts", Subject: subject, Text: strings.TrimSpace(text.String()), Data: notices}
}

// Time writes a time for a message.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
