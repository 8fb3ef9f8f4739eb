package rollout

import (
	"context"
	"time"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const (
	// PostEvery is how often a server posts its health.
	PostEvery = 2 * time.Second
	// Silence is how long after its last post a server is taken for dead.
	Silence = 5 * PostEvery
	// Lately is the time that [Health.Recent] covers.
	Lately = 5 * time.Minute
	// Promised is the time within which a request is to be answered.
	Promised = 300 * time.Millisecond
)

// Health is what a server says of itself.
type Health struct {
	// Address is the IP address and port on which it listens.
	Address string `json:"address,omitempty"`
	// Revision is that of the snapshot in use, or 0 if there is none.
	Revision uint32 `json:"revision"`
	// Busy says that it has had requests for ads in the last minute.
	Busy    bool      `json:"busy"`
	Started time.Time `json:"started"`
	Counts
	Recent Counts `json:"recent"`
	// Disk is that of its log.
	Disk store.Space `json:"disk,omitzero"`
	Load Load        `json:"load,omitzero"`
	// Unshipped is since when it may have logs that the store lacks, if its shipping is overdue.
	Unshipped time.Time `json:"unshipped,omitzero"`
	// Problem says why it cannot follow the rollout, if it cannot.
	Problem string `json:"problem,omitempty"`
}

// Counts are those since a server started.
type Counts struct {
	// Requests is those for /vast, of which Filled got an ad.
	Requests uint64 `json:"requests"`
	Filled   uint64 `json:"filled"`
	// Errors is the requests of any kind that panicked, and Shed those that were shed.
	Errors uint64 `json:"errors"`
	Shed   uint64 `json:"shed"`
	// Answers is those to players, of which Failed had a status of 5xx and Slow took longer than [Promised].
	Answers uint64 `json:"answers"`
	Failed  uint64 `json:"failed"`
	Slow    uint64 `json:"slow"`
}

// Minus returns what has been counted since an earlier time.
func (c Counts) Minus(then Counts) Counts {
	return Counts{
		Requests: c.Requests - then.Requests, Filled: c.Filled - then.Filled, Errors: c.Errors - then.Errors, Shed: c.Shed - then.Shed,
		Answers: c.Answers - then.Answers, Failed: c.Failed - then.Failed, Slow: c.Slow - then.Slow,
	}
}

// Server is one run of a server, as it last was.
type Server struct {
	ID   fleet.ID
	Seen time.Time // by the store's clock
	Health
}

// Alive reports whether the server has posted lately.
func (s Server) Alive(now time.Time) bool { return now.Sub(s.Seen) < Silence }

// Board is where servers post their health. It is for one goroutine.
type Board struct{ *fleet.Board }

// NewBoard opens a store's board.
func NewBoard(files store.Store) Board { return Board{fleet.NewBoard(files, "health")} }

type post struct {
	Version int `json:"version"`
	Health
}

// PostHealth replaces what a server said before.
func (b Board) PostHealth(ctx context.Context, id fleet.ID, health Health) error {
	return b.PostJSON(ctx, id, post{version, health})
}

// Servers returns the servers that run, and those that have died lately, by name.
func (b Board) Servers(ctx context.Context) ([]Server, error) {
	posts, err := b.Read(ctx)
	servers := make([]Server, len(posts))
	for i, p := range posts {
		var said post
		if err := frame.DecodeJSON(p.Data, version, &said); err != nil {
			said.Health = Health{Problem: "its post cannot be read: " + err.Error()}
		}
		servers[i] = Server{p.From, p.Written, said.Health}
	}
	return servers, err
}

// Roll is [Board.Servers] without their health, which takes a read for each.
func (b Board) Roll(ctx context.Context) ([]Server, error) {
	posts, err := b.List(ctx)
	servers := make([]Server, len(posts))
	for i, p := range posts {
		servers[i] = Server{ID: p.From, Seen: p.Written}
	}
	return servers, err
}
