package ad

// Priority is a line item's class. A lower number wins.
type Priority uint8

// The priorities.
const (
	Sponsorship Priority = iota
	Guaranteed
	PricePriority
	House
)

// PriorityNames holds each priority's name at its number.
var PriorityNames = [...]string{"sponsorship", "guaranteed", "price", "house"}

func (p Priority) String() string { return PriorityNames[p] }
