package state

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler/internal/fair"
)

// poolPause is how often a process looks for slots that others have freed.
const poolPause = 100 * time.Millisecond

// Pool is a number of slots that all processes share. Whoever changes its queue
// also gives out its free slots, and drops the tickets of holders that are gone.
type Pool struct {
	state *State
	name  string
	size  int

	mu      sync.Mutex
	tickets map[string]*Ticket // this process's, by token
	checked time.Time
}

// Ticket is a place in a pool's queue, and then a slot.
type Ticket struct {
	pool    *Pool
	granted chan struct{}
	// row is how to enter it again, should a silence lose it.
	row ticketRow
}

type ticketRow struct {
	fair.Place
	token, holder string
	granted       bool
}

// Pool returns the pool of a name.
func (s *State) Pool(name string, size int) *Pool {
	return &Pool{state: s, name: name, size: size, tickets: map[string]*Ticket{}}
}

// Enter joins the queue. The ticket must be given up with [Ticket.Leave].
func (p *Pool) Enter(ctx context.Context, place fair.Place) (*Ticket, error) {
	holder, err := p.state.holder(ctx)
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	t := &Ticket{p, make(chan struct{}), ticketRow{Place: place, token: token, holder: holder}}
	p.mu.Lock()
	p.tickets[token] = t
	p.mu.Unlock()
	if err := p.settle(ctx); err != nil {
		p.forget(t)
		return nil, err
	}
	return t, nil
}

// Granted is closed once the ticket is a slot.
func (t *Ticket) Granted() <-chan struct{} { return t.granted }

func (t *Ticket) isGranted() bool {
	select {
	case <-t.granted:
		return true
	default:
		return false
	}
}

// Wait returns when the ticket is a slot.
func (t *Ticket) Wait(ctx context.Context) error {
	for {
		select {
		case <-t.granted:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(poolPause):
			if err := t.pool.check(ctx); err != nil {
				return err
			}
		}
	}
}

// Leave gives up the slot or the place. If that fails, the next change to the
// pool from this process makes it good.
func (t *Ticket) Leave(ctx context.Context) error {
	t.pool.forget(t)
	return t.pool.settle(ctx)
}

func (p *Pool) forget(t *Ticket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.tickets, t.row.token)
}

// check looks, once for all that wait, at what other processes have done.
func (p *Pool) check(ctx context.Context) error {
	p.mu.Lock()
	recent := time.Since(p.checked) < poolPause
	if !recent {
		p.checked = time.Now()
	}
	p.mu.Unlock()
	if recent {
		return nil
	}
	stored, wanted, err := p.reckon(ctx, p.state.reads)
	if err != nil {
		return err
	}
	if !slices.Equal(stored, wanted) {
		return p.settle(ctx)
	}
	p.announce(stored)
	return nil
}

// settle stores the queue as it should be.
func (p *Pool) settle(ctx context.Context) error {
	var queue []ticketRow
	err := p.state.writes.doUnsynced(ctx, func(ctx context.Context, tx *session) error {
		stored, wanted, err := p.reckon(ctx, tx)
		if err != nil {
			return err
		}
		queue = wanted
		return p.store(ctx, tx, stored, wanted)
	})
	if err == nil {
		p.announce(queue)
	}
	return err
}

// reckon returns the queue as it is stored and as it should be.
func (p *Pool) reckon(ctx context.Context, from *session) (stored, wanted []ticketRow, err error) {
	columns := func(r *ticketRow) []any {
		return []any{&r.token, &r.holder, &r.Backlog, &r.Priority, &r.Passed, &r.granted}
	}
	stored, err = sqldb.All(ctx, from, columns, `SELECT token, holder, backlog, priority, passed, granted
		FROM pool_tickets WHERE pool = ? ORDER BY entered, token`, p.name)
	if err != nil {
		return nil, nil, err
	}
	living, err := p.state.living(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	self, _ := p.state.presence.own()
	p.mu.Lock()
	defer p.mu.Unlock()
	kept := map[string]bool{}
	for _, row := range stored {
		if p.tickets[row.token] != nil || row.holder != self && living[row.holder] {
			wanted, kept[row.token] = append(wanted, row), true
		}
	}
	for token, t := range p.tickets {
		if row := t.row; !kept[token] {
			row.granted = t.isGranted()
			wanted = append(wanted, row)
		}
	}
	grant(wanted, p.size)
	return stored, wanted, nil
}

// grant gives out the slots that are free.
func grant(queue []ticketRow, size int) {
	var waiting []*ticketRow
	var places []*fair.Place
	for i := range queue {
		if row := &queue[i]; !row.granted {
			waiting, places = append(waiting, row), append(places, &row.Place)
		}
	}
	for len(waiting) > 0 && len(queue)-len(waiting) < size {
		next := fair.Next(places)
		waiting[next].granted = true
		waiting, places = slices.Delete(waiting, next, next+1), slices.Delete(places, next, next+1)
	}
}

func (p *Pool) store(ctx context.Context, tx *session, stored, wanted []ticketRow) (err error) {
	left := make(map[string]ticketRow, len(stored))
	for _, row := range stored {
		left[row.token] = row
	}
	for _, row := range wanted {
		if old, known := left[row.token]; !known {
			err = tx.exec(ctx, `INSERT INTO pool_tickets (pool, token, holder, entered, backlog, priority, passed, granted)
				VALUES (?, ?, ?, `+thisRevision+`, ?, ?, ?, ?)`, p.name, row.token, row.holder, row.Backlog, row.Priority, row.Passed, row.granted)
		} else if old != row {
			err = tx.exec(ctx, `UPDATE pool_tickets SET passed = ?, granted = ? WHERE pool = ? AND token = ?`, row.Passed, row.granted, p.name, row.token)
		}
		if err != nil {
			return err
		}
		delete(left, row.token)
	}
	for token := range left {
		if err := tx.exec(ctx, `DELETE FROM pool_tickets WHERE pool = ? AND token = ?`, p.name, token); err != nil {
			return err
		}
	}
	return nil
}

// announce wakes the tickets of this process that have become slots.
func (p *Pool) announce(queue []ticketRow) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, row := range queue {
		if t := p.tickets[row.token]; t != nil && row.granted && !t.isGranted() {
			close(t.granted)
		}
	}
}
