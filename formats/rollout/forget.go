package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sprocket/formats/fleet"
)

// Forget takes the dead runs of a server, NAME@HOST, off this board and that of
// accounts, so that nothing waits for them or for their logs. It returns the accounts.
func (b Board) Forget(ctx context.Context, accounts fleet.Accounts, server string, now time.Time) ([]fleet.Account, error) {
	servers, err := b.Roll(ctx)
	if err != nil {
		return nil, err
	}
	var dead, alive []fleet.ID
	for _, s := range servers {
		if s.ID.Server() == server && s.Alive(now) {
			alive = append(alive, s.ID)
		} else if s.ID.Server() == server {
			dead = append(dead, s.ID)
		}
	}
	forgotten, err := accounts.All(ctx)
	if err != nil {
		return nil, err
	}
	forgotten = slices.DeleteFunc(forgotten, func(a fleet.Account) bool { return a.Server.Server() != server || slices.Contains(alive, a.Server) })
	for _, a := range forgotten {
		dead = append(dead, a.Server)
	}
	switch {
	case len(dead) == 0 && len(alive) > 0:
		return nil, fmt.Errorf("%s has posted within %s: stop it first", server, Silence)
	case len(dead) == 0:
		return nil, fmt.Errorf("there is no server %q: give NAME@HOST, as 'sprocket rollout servers' and alerts do", server)
	}
	if err := accounts.Withdraw(ctx, dead...); err != nil {
		return nil, err
	}
	return forgotten, b.Withdraw(ctx, dead...)
}
