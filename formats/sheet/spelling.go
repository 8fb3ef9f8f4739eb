package sheet

import (
	"slices"
	"strings"
	"unicode"
)

// Fold reduces a name to its letters and digits in lower case, so that
// "Line Item ID", "lineItemId" and "line_item_id" are one.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Keyword returns the index of the name that the cell spells, in any letter
// case and spacing.
func (c Cell) Keyword(names []string) (int, error) {
	if at := slices.Index(names, c.value()); at >= 0 {
		return at, nil
	}
	folded := Fold(c.raw)
	if at := slices.IndexFunc(names, func(name string) bool { return Fold(name) == folded }); at >= 0 {
		return at, nil
	}
	return 0, c.isNot("one of " + strings.Join(names, ", "))
}

// Bool reads true, yes, 1 and their opposites.
func (c Cell) Bool() (bool, error) {
	switch strings.ToLower(c.value()) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, c.isNot("true or false")
}

// resembles reports whether a header's cell was probably meant for a column.
func resembles(cell, column string) bool {
	cell, _, _ = strings.Cut(cell, "(") // a unit, which may not be ours
	cell, column = Fold(cell), Fold(column)
	if cell+"id" == column || cell == "is"+column {
		return true
	}
	if suffix, ok := strings.CutPrefix(cell, column); ok && slices.Contains([]string{"date", "code", "type", "pct", "percent"}, suffix) {
		return true
	}
	// Short names lie close together: order_id is two slips from owner_id.
	slips := 1
	if len(column) >= 8 {
		slips = 2
	}
	return len(cell) > 2 && withinSlips(cell, column, slips)
}

// withinSlips reports whether adding, dropping, changing or swapping letters
// at most n times turns a into b.
func withinSlips(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= n
	}
	if n == 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinSlips(a[1:], b, n-1) || withinSlips(a, b[1:], n-1) || withinSlips(a[1:], b[1:], n-1) ||
		swapped && withinSlips(a[2:], b[2:], n-1)
}
