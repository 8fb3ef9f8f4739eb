package statement

import (
	"fmt"
	"slices"
	"strconv"

	"example.com/sprocket/formats/printer"
)

// Columns heads the rows of [Print].
var Columns = []printer.Column{
	{Name: "network_id", Literal: true}, {Name: "month"}, {Name: "kind"}, {Name: "adjustment", Literal: true},
	{Name: "from"}, {Name: "to"}, {Name: "zone"}, {Name: "debtor_id", Literal: true}, {Name: "debtor"},
	{Name: "creditor_id", Literal: true}, {Name: "creditor"}, {Name: "line_item_id", Literal: true}, {Name: "line_item"},
	{Name: "quantity", Literal: true}, {Name: "unit"}, {Name: "amount", Literal: true},
}

// Print prints statements' lines for another program, each complete in itself, and closes the printer.
func Print(p printer.Printer, statements []Statement) error {
	for _, s := range statements {
		for _, l := range s.Lines {
			if err := p.Print(s.row(l)); err != nil {
				return err
			}
		}
	}
	return p.Close()
}

func (s Statement) row(l Line) []printer.Cell {
	debtor, creditor := named(l.Partner, l.Party), named(s.Network, s.Name)
	if l.Kind == Payable {
		debtor, creditor = creditor, debtor
	}
	return slices.Concat(
		printer.Row(fmt.Sprint(s.Network), s.Month.String(), string(l.Kind), strconv.FormatBool(s.Adjusts(l)), l.From, l.To, l.Zone),
		debtor, creditor, named(l.LineItem, l.LineItemName), printer.Row(fmt.Sprint(l.Quantity), l.Unit(), l.Amount.Fixed()))
}

// named returns an id's cell and its name's, each NULL if there is none.
func named(id int64, name string) []printer.Cell {
	cells := make([]printer.Cell, 2)
	if id != 0 {
		cells[0] = new(fmt.Sprint(id))
	}
	if name != "" {
		cells[1] = &name
	}
	return cells
}
