package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/internal/store"
)

const accountVersion = 1

// Account is what one run of a server says of its log. It outlasts the run, until
// the journal is seen to have all that it wrote. Entries are requests and beacons.
type Account struct {
	Server  ID  `json:"-"`
	Version int `json:"version"`
	// Run is how the journal names the run's files.
	Run string `json:"run"`
	// Written counts its entries. After a sudden death there may be a few seconds' more.
	Written int64 `json:"written"`
	// Shipped is how many it had written by Until, all of which it has shipped.
	Shipped int64     `json:"shipped"`
	Until   time.Time `json:"until"`
	// Overdue is when a server that is well will have shipped again.
	Overdue time.Time `json:"overdue"`
	// Closed says that the run is over, and that its folder has been emptied.
	Closed bool `json:"closed,omitzero"`
}

// Accounts is where servers post their accounts. It is for one goroutine.
type Accounts struct{ *Board }

// NewAccounts opens the board of the store that has the journal.
func NewAccounts(files store.Store) Accounts { return Accounts{NewBoard(files, "logs")} }

// PostAccount replaces what was said of a run before.
func (b Accounts) PostAccount(ctx context.Context, a Account) error {
	a.Version = accountVersion
	return b.PostJSON(ctx, a.Server, a)
}

// All returns the accounts, by server.
func (b Accounts) All(ctx context.Context) ([]Account, error) {
	posts, err := b.Read(ctx)
	if err != nil {
		return nil, err
	}
	accounts := make([]Account, len(posts))
	for i, post := range posts {
		accounts[i].Server = post.From
		if err := frame.DecodeJSON(post.Data, accountVersion, &accounts[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", b.key(post.From, post.Number), err)
		}
	}
	return accounts, nil
}

// Close says of some runs that are over that nothing of theirs is left to ship.
func (b Accounts) Close(ctx context.Context, runs []string) error {
	accounts, err := b.All(ctx)
	for _, a := range accounts {
		if err == nil && !a.Closed && slices.Contains(runs, a.Run) {
			a.Shipped, a.Closed = a.Written, true
			err = b.PostAccount(ctx, a)
		}
	}
	return err
}

// Holding returns the runs that may hold logs from before a time.
func (b Accounts) Holding(ctx context.Context, before time.Time) ([]Account, error) {
	accounts, err := b.All(ctx)
	return slices.DeleteFunc(accounts, func(a Account) bool { return a.Closed || !a.Until.Before(before) }), err
}
