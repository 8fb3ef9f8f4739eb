package sheet

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Row is one row of a file.
type Row struct {
	Line int // where it starts, from 1
	rawRow
	layout *layout
}

// Cell returns the row's cell in a column: an empty one if the file lacks the column.
func (r *Row) Cell(column int) Cell {
	var raw string
	if at := r.layout.places[column]; uint(at) < uint(len(r.cells)) {
		raw = r.cells[at]
	}
	return Cell{raw: raw, delimiter: r.layout.delimiter}
}

// Source returns the row as the file has it, without its line ending.
func (r *Row) Source() string { return r.text }

// Problem places a cause at the row's cell in a column.
func (r *Row) Problem(column int, cause error) *Problem {
	return r.layout.problem(r.Line, r.layout.columns[column].Name, cause)
}

// Exact returns text in which every character counts, such as another system's
// id. Spaces within quotes are part of it. Spaces without quotes are padding if
// the row pads another cell too, and otherwise could be either.
func (r *Row) Exact(column int) (string, error) {
	cell := r.Cell(column)
	text, quoted := cell.unquote()
	if !quoted && text != cell.raw && text != "" && r.paddedCells() == 1 {
		return "", fmt.Errorf("%s has spaces around it: remove them, or put it in quotes if they are part of it", Quote(cell.raw))
	}
	if isScientific(text) {
		return "", scientificError(text)
	}
	return text, nil
}

func (r *Row) paddedCells() (n int) {
	for _, raw := range r.cells {
		if strings.TrimSpace(raw) != raw {
			n++
		}
	}
	return n
}

// fits reports whether the row has a cell under each of the header's names and none beyond the header.
func (r *Row) fits() bool {
	return r.layout.named <= len(r.cells) && len(r.cells) <= len(r.layout.names)
}

// check returns what keeps the row's cells from being read. Text known to be
// sound is not looked at again.
func (r *Row) check(sound bool) error {
	switch {
	case r.strayQuote:
		return r.layout.problem(r.Line, "", errors.New(`a cell goes on after its closing quote: quote all of it, and write "" for a quote within`))
	case len(r.cells) < r.layout.named:
		return r.layout.problem(r.Line, "", fmt.Errorf("the row has only %d of the header's %d cells: add those missing, even if empty",
			len(r.cells), r.layout.named))
	case len(r.cells) > len(r.layout.names):
		return r.layout.problem(r.Line, "", fmt.Errorf("the row has %d cells and the header %d: put quotes around any cell that holds %q",
			len(r.cells), len(r.layout.names), r.layout.delimiter))
	case sound:
		return nil
	}
	for column := range r.layout.columns {
		if err := checkText(r.Cell(column).raw); err != nil {
			return r.Problem(column, err)
		}
	}
	if err := checkText(r.text); err != nil {
		return r.layout.problem(r.Line, "", err)
	}
	return nil
}

var (
	errNotUTF8  = errors.New(`this is not UTF-8 text: save the file as "CSV UTF-8"`)
	errReplaced = errors.New("a character was lost when the text was converted, leaving U+FFFD: type it again")
)

func checkText(text string) error {
	switch {
	case !utf8.ValidString(text):
		return errNotUTF8
	case strings.Contains(text, "\ufffd"): // also what broken UTF-16 decodes to
		return errReplaced
	}
	return nil
}
