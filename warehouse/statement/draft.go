package statement

import (
	"context"
	"maps"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/warehouse/catalog"
)

// draft makes some networks' statements for a month, given what is closed already.
type draft struct {
	*Books
	month    Month
	scope    int64 // one network, or All
	networks map[int64]catalog.Network
	closings []closing
	// sections has, for each closing, those of the scope and of the networks that are ahead.
	sections [][]section
	// previous has the last closed month, or 0, of just the networks to be stated.
	previous map[int64]Month
	// ahead has the networks that have closed this very month.
	ahead map[int64]bool
}

func (b *Books) begin(ctx context.Context, scope int64, month Month) (*draft, error) {
	d := &draft{Books: b, month: month, scope: scope, networks: map[int64]catalog.Network{}, previous: map[int64]Month{}, ahead: map[int64]bool{}}
	networks, err := b.catalog.Networks(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.readClosings(ctx); err != nil {
		return nil, err
	}
	last := map[int64]Month{}
	for i, c := range d.closings {
		for _, s := range d.sections[i] {
			last[s.Network] = c.Month
		}
	}
	for _, n := range networks {
		if d.networks[n.ID] = n; (scope == All || scope == n.ID) && last[n.ID] < month {
			d.previous[n.ID] = last[n.ID]
		}
	}

	switch {
	case len(d.previous) > 0:
		return d, nil
	case len(networks) == 0:
		return nil, RefusalError("the catalog has no networks")
	case scope == All:
		return nil, refusef("every network has closed %s or a later month", month)
	case d.networks[scope].ID == 0:
		return nil, refusef("there is no network %d", scope)
	case d.ahead[scope]:
		return nil, refusef("network %d has closed %s", scope, month)
	}
	return nil, refusef("network %d has closed %s, whose statement holds all earlier months", scope, last[scope])
}

func (d *draft) readClosings(ctx context.Context) (err error) {
	if d.closings, err = d.Books.closings.Read(ctx); err != nil {
		return err
	}
	for _, c := range d.closings {
		if c.Month != d.month {
			continue
		}
		sections, err := c.sections(ctx, d.files, All)
		if err != nil {
			return err
		}
		for _, s := range sections {
			d.ahead[s.Network] = true
		}
	}
	networks := slices.AppendSeq([]int64{d.scope}, maps.Keys(d.ahead))
	slices.Sort(networks)
	d.sections = make([][]section, len(d.closings))
	for i, c := range d.closings {
		if d.sections[i], err = c.sections(ctx, d.files, networks...); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) states(network int64) bool {
	_, stated := d.previous[network]
	return stated
}

// balances holds, for each network, what is yet to be stated on each account.
type balances map[int64]map[Account]*Line

// add adds a line a number of times. The first on an account gives it its names.
func (b balances) add(network int64, l Line, times int64) {
	if b[network] == nil {
		b[network] = map[Account]*Line{}
	}
	l.Quantity, l.Amount = times*l.Quantity, ad.Micros(times)*l.Amount
	if known := b[network][l.Account]; known != nil {
		known.Quantity += l.Quantity
		known.Amount += l.Amount
	} else {
		b[network][l.Account] = &l
	}
}

func (d *draft) statements(ctx context.Context) ([]Statement, error) {
	unstated := balances{}
	err := d.readWarehouse(ctx, func(network int64, l Line) {
		if d.states(network) && !d.ahead[l.Partner] {
			unstated.add(network, l, 1)
		}
	})
	if err != nil {
		return nil, err
	}
	for i, c := range slices.Backward(d.closings) { // for the latest names
		if c.Month > d.month {
			continue
		}
		bearing := slices.DeleteFunc(slices.Clone(d.sections[i]), func(s section) bool { return !d.bearsOn(s) })
		if err := c.read(ctx, d.files, bearing, func(s Statement) { d.account(unstated, s) }); err != nil {
			return nil, err
		}
	}

	var statements []Statement
	for _, network := range slices.Sorted(maps.Keys(d.previous)) {
		s := Statement{Network: network, Name: d.networks[network].Name, Month: d.month, Previous: d.previous[network], Lines: []Line{}}
		for _, l := range unstated[network] {
			if l.Quantity == 0 && l.Amount == 0 {
				continue
			}
			if s.Adjusts(*l) {
				l.From, l.To = l.Month.First().String(), l.Month.Last().String()
			}
			s.Lines = append(s.Lines, *l)
		}
		slices.SortFunc(s.Lines, compareLines)
		statements = append(statements, s)
	}
	return statements, nil
}

// bearsOn reports whether a closed statement has a part in those being made.
func (d *draft) bearsOn(s section) bool {
	return d.states(s.Network) || d.ahead[s.Network] && slices.ContainsFunc(s.Partners, d.states)
}

// account takes a network's own closed statement off its balance. That of a
// partner that is ahead stands in for the warehouse on the debts between them.
func (d *draft) account(unstated balances, closed Statement) {
	for _, l := range closed.Lines {
		switch {
		case d.states(closed.Network):
			unstated.add(closed.Network, l, -1)
		case d.states(l.Partner):
			unstated.add(l.Partner, closed.mirrored(l), 1)
		}
	}
}
