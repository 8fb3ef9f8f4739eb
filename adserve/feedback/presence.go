package feedback

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frame"
)

const (
	presenceTopic, presenceVersion = "presence", 1
	// A server says that it is there every so many rounds, and is missed after so many more.
	beatRounds   = 10
	missedRounds = 30
)

// beat is a server's post of presence.
type beat struct {
	Version int       `json:"version"`
	Since   time.Time `json:"since"`
	At      time.Time `json:"at"`
	// Traffic is a sum of its requests in which older ones count for less and less.
	Traffic float64 `json:"traffic"`
}

// place is what a server knows of its place in the fleet.
type place struct {
	Servers int `json:"servers"`
	// Share is its part of the traffic.
	Share float64 `json:"share"`
	// newcomer says that an older server may not have noticed it yet.
	newcomer bool
	// oldest says that no server has run for longer.
	oldest bool
}

// presence tells the fleet of one server, and that server of the fleet.
type presence struct {
	board  *fleet.Board
	id     fleet.ID
	round  time.Duration
	last   beat
	log    *slog.Logger
	warned sync.Once
}

// exchange is given the requests that have come since the last call.
func (p *presence) exchange(ctx context.Context, read postReader, now time.Time, requests float64) (place, error) {
	p.last.Traffic += requests
	if now.Sub(p.last.At).Abs() >= beatRounds*p.round {
		if err := p.post(ctx, now); err != nil {
			return place{}, err
		}
	}
	posts, err := read(ctx, p.board)
	if err != nil {
		return place{}, err
	}
	const benefitOfDoubt = 10 // requests, so that an idle fleet shares equally
	var own, all float64
	here := place{oldest: true}
	var gone []fleet.ID
	for _, post := range posts {
		var b beat
		err := frame.DecodeJSON(post.Data, presenceVersion, &b)
		if errors.Is(err, frame.ErrNewer) { // an upgraded server is there, and is taken to be as busy as this one
			b, err = beat{Since: now, At: post.Written, Traffic: p.last.Traffic}, nil
			p.warned.Do(func() { p.log.Warn("guessing another server's traffic", "server", post.From, "error", frame.ErrNewer) })
		}
		if err != nil || now.Sub(b.At) > missedRounds*p.round {
			gone = append(gone, post.From)
			continue
		}
		here.Servers++
		if all += b.Traffic + benefitOfDoubt; post.From == p.id {
			own = b.Traffic + benefitOfDoubt
		}
		// It takes the others a round to see a newcomer, and one more to post what they did meanwhile.
		older := cmp.Or(b.Since.Compare(p.last.Since), cmp.Compare(post.From, p.id)) < 0
		here.newcomer = here.newcomer || older && now.Sub(p.last.Since).Abs() < 2*p.round
		here.oldest = here.oldest && !older
	}
	if own == 0 { // taken for gone, by a server whose clock is ahead
		own, all, here.Servers, p.last.At = benefitOfDoubt, all+benefitOfDoubt, here.Servers+1, time.Time{}
	}
	here.Share = own / all
	return here, p.board.Withdraw(ctx, gone...)
}

func (p *presence) post(ctx context.Context, now time.Time) error {
	const memory = 0.9 // about ten beats
	next := beat{Version: presenceVersion, Since: cmp.Or(p.last.Since, now), At: now, Traffic: p.last.Traffic * memory}
	if err := p.board.PostJSON(ctx, p.id, next); err != nil {
		return err
	}
	p.last = next
	return nil
}
