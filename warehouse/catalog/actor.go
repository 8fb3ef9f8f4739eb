package catalog

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"

	"example.com/sprocket/formats/sheet"
	"example.com/sprocket/internal/sqldb"
)

// Actor is whoever lists or changes rows.
type Actor struct {
	// Name goes into the audit trail.
	Name string
	// Network, unless it is 0, confines the actor. They write only rows that are
	// its own before and after, and learn nothing of the rows that it cannot see.
	Network int64
	// Wary refuses an import that would change a row whose present revision the file does not give.
	Wary bool
}

// As returns the same open catalog, for an actor's imports, edits, removals and lists.
func (c *Catalog) As(actor Actor) *Catalog {
	acting := *c
	acting.actor = actor
	return &acting
}

// commandLine is the actor of a catalog that was given none.
func commandLine() Actor {
	if account, err := user.Current(); err == nil {
		return Actor{Name: account.Username + " (command line)"}
	}
	return Actor{Name: "command line"}
}

// ErrForbidden refuses a write to a row that the actor may see, but not change.
var ErrForbidden = errors.New("only an operator may change a network, and only its owner or an operator an agreement")

// belonging returns the index of the column that says whose a row is: it holds a
// network, or the row's parent. A network is its own.
func (t *table) belonging() int {
	return max(0, slices.IndexFunc(t.columns, func(c column) bool { return c.refers != "" }))
}

// ownerSQL returns an expression for the network that owns a row.
func (t *table) ownerSQL() string {
	c := t.columns[t.belonging()]
	if !c.partOf {
		return fmt.Sprintf("%s.%s", t.name, c.name)
	}
	return fmt.Sprintf("(SELECT %s FROM %s WHERE %[2]s.id = %s.%s)", c.refers.table().ownerSQL(), c.refers, t.name, c.name)
}

// visibleTo returns the condition that a network may see a row. All may be seen by 0.
// It uses no index, which SQLite would prefer even to a list of ids.
func (t *table) visibleTo(network int64) string {
	switch {
	case network == 0:
		return "1 = 1"
	case t.name == Agreements:
		return fmt.Sprintf("%d IN (owner_id, distributor_id, seller_id)", network)
	}
	return fmt.Sprintf("%s + 0 = %d", t.ownerSQL(), network)
}

// listedFor is visibleTo for reading all that a network may see, by an index if there is one.
func (t *table) listedFor(network int64) string {
	if network != 0 && t.index("network_id") >= 0 {
		return fmt.Sprintf("network_id = %d", network)
	}
	return t.visibleTo(network)
}

// mayWrite reports whether the actor may write a table's rows that a network owns.
// A network's own row is the operators', as its omissions limit what it may see.
func (a Actor) mayWrite(t *table, owner int64) bool {
	return a.Network == 0 || a.Network == owner && t.name != Networks
}

// owners returns a function that gives the network that owns any of the rows.
func owners(ctx context.Context, q sqldb.Querier, t *table, rows []*row) (func(*row) int64, error) {
	at := t.belonging()
	direct := func(r *row) int64 { return r.values[at].(int64) }
	if !t.columns[at].partOf || len(rows) == 0 {
		return direct, nil
	}
	parents := make([]int64, len(rows))
	for i, r := range rows {
		parents[i] = direct(r)
	}
	var id, owner int64
	of, parent := map[int64]int64{}, t.columns[at].refers.table()
	query := fmt.Sprintf("SELECT id, coalesce(%s, 0) FROM %s WHERE %s", parent.ownerSQL(), parent.name, among("id", parents))
	return func(r *row) int64 { return of[direct(r)] }, sqldb.Each(ctx, q, query, nil, []any{&id, &owner}, func() error {
		of[id] = owner
		return nil
	})
}

// confine refuses the rows that are not the actor's before and after. A refused
// row loses its id, so that nothing is told of the one that it would replace. A
// part's new parent needs no check here: others' rows cannot be referred to.
func (b *batch) confine(ctx context.Context, rows []*row, stored map[int64]*row) error {
	actor, at := b.w.actor, b.table.belonging()
	if actor.Network == 0 {
		return nil
	}
	var olds []*row
	for _, old := range stored {
		olds = append(olds, old)
	}
	ownerOf, err := owners(ctx, b.w, b.table, olds)
	if err != nil {
		return err
	}
	for _, r := range rows {
		switch old := stored[r.id()]; {
		case b.table.name == Networks:
			b.fault(r, 0, errors.New("only an operator may add or change a network"))
		case !b.table.columns[at].partOf && !r.isFaulty(at) && r.values[at] != actor.Network:
			b.fault(r, at, fmt.Errorf("you may write only the %s whose %s is %d", b.table.name, b.table.columns[at].name, actor.Network))
			r.disown()
		case old == nil || actor.mayWrite(b.table, ownerOf(old)):
		case b.pass == withoutIDs:
			b.fault(r, b.table.key, errKeyTaken(r.liveKey()))
			r.disown()
		default:
			b.fault(r, 0, errIDTaken(r.id()))
		}
	}
	return nil
}

// disown takes the row's id away, and marks that column as faulty.
func (r *row) disown() { r.values[0], r.faulty = int64(0), r.faulty|1 }

func errIDTaken(id int64) error { return fmt.Errorf("%d is taken: choose another id", id) }

func errKeyTaken(key string) error {
	return fmt.Errorf("%s is taken, and keys are unique across all networks: choose another", sheet.Quote(key))
}
