package datacenter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/formats/frame"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
)

// orders is in the central store. A datacenter's own has a copy of the last that it obeyed.
const orders store.Series = "fleet/orders"

// Order is the centre's word on all datacenters' rollouts. It names a state and
// not a step, so that it means the same to one that hears it late, or twice.
type Order struct {
	Version int `json:"version"`
	// Before holds servers on a revision earlier than this. With 0 they resume.
	Before uint32 `json:"before,omitzero"`
	// Force has those that resume take the latest snapshot unchecked.
	Force bool `json:"force,omitzero"`
}

func lastOrder(ctx context.Context, files store.Store) (number int64, order Order, _ error) {
	number, text, err := orders.Last(ctx, files)
	if err != nil || number == 0 {
		return 0, order, err
	}
	if err = frame.DecodeJSON(text, version, &order); errors.Is(err, frame.ErrNewer) {
		return 0, order, fmt.Errorf("%s: %w", orders.Key(number), err)
	} else if err != nil {
		err = fmt.Errorf("the last of %s is damaged: 'sprocket rollout resume' replaces it", orders)
	}
	return number, order, err
}

// OrderBack tells the datacenters to undo the last change that any has had, or
// the one before if they have been told already. It returns that change's revision.
func OrderBack(ctx context.Context, central store.Store, statuses []Status) (uint32, error) {
	number, last, err := lastOrder(ctx, central)
	if err != nil {
		return 0, err
	}
	var order Order
	for _, s := range statuses {
		if last.Before == 0 {
			order.Before = max(order.Before, s.Pushed)
		} else if s.Stable < last.Before { // else it has yet to obey
			order.Before = max(order.Before, s.Stable)
		}
	}
	if order.Before == 0 {
		return 0, rollout.ErrNothingEarlier
	}
	return order.Before, order.give(ctx, central, number+1)
}

// OrderResume ends the datacenters' holds.
func OrderResume(ctx context.Context, central store.Store, force bool) error {
	number, _, err := lastOrder(ctx, central)
	if err != nil && number == 0 { // a damaged one is replaced
		return err
	}
	return Order{Force: force}.give(ctx, central, number+1)
}

func (o Order) give(ctx context.Context, files store.Store, number int64) error {
	o.Version = version
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return store.Put(ctx, files, orders.Key(number), text)
}

// Obey applies the centre's latest order to a datacenter's rollout. It does so
// once, so that what an operator then does in the datacenter itself stands.
func Obey(ctx context.Context, central, own store.Store) error {
	_, err := orders.CopyLast(ctx, central, own, func() error {
		_, err := rollout.Update(ctx, own, func(r rollout.Rollout, live snapshot.Release) (rollout.Rollout, error) {
			// Read after the rollout, so that a slow pusher cannot undo a later order that another has obeyed.
			switch _, order, err := lastOrder(ctx, central); {
			case err != nil:
				return r, err
			case order.Before > 0:
				return r.HoldBefore(order.Before, live, time.Now()), nil
			case order.Force:
				return r.Force(live, time.Now()), nil
			}
			return r.Resume(), nil
		})
		return err
	})
	return err
}
