package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Column is a column that a reader looks for, in any letter case and spacing.
type Column struct {
	Name     string
	Required bool // in the header; whether a cell may be empty is up to the caller
	// Foreign is for another system's column, beside which a like name is no misspelling.
	Foreign bool
}

// maxTitleLines is how far down a file its header is looked for.
const maxTitleLines = 100

const byteOrderMark = "\ufeff"

var textDialects = []dialect{{',', '\n'}, {';', '\n'}, {'\t', '\n'}, {',', '\r'}, {';', '\r'}, {'\t', '\r'}}

// layout is what the header says of a file's rows.
type layout struct {
	dialect
	file       string
	columns    []Column
	wanted     map[string]int // the columns by folded name
	header     string         // as written
	headerLine int
	names      []string // of the header's cells
	named      int      // how many cells there are up to the last with a name
	places     []int    // each column's cell, or -1
}

// Name returns the file's name in problems, with the sheet's if it is a workbook.
func (l *layout) Name() string { return l.file }

// Has reports whether the file has a column.
func (l *layout) Has(column int) bool { return l.places[column] >= 0 }

// HeaderProblem places a cause at a column of the header.
func (l *layout) HeaderProblem(column int, cause error) *Problem {
	return l.problem(l.headerLine, l.columns[column].Name, cause)
}

// candidate is a row that may be the header.
type candidate struct {
	dialect
	line, start, end int
	matches          int // cells that name a column
}

// readHeader finds the header in the start of a file and returns where it ends.
func (l *layout) readHeader(head string, last bool, dialects []dialect) (int, error) {
	l.wanted = make(map[string]int, len(l.columns))
	for i, column := range l.columns {
		l.wanted[Fold(column.Name)] = i
	}
	var best candidate
	for _, d := range dialects {
		if c := d.findHeader(head, last, l.wanted); c.matches > best.matches {
			best = c
		}
	}
	if strings.Contains(head[:cmp.Or(best.end, len(head))], "\x00") { // UTF-16 without its mark, or no text at all
		return 0, l.problem(1, "", errNotUTF8)
	}
	if best.matches == 0 {
		return 0, l.problem(1, "", l.whyNoHeader(head, last))
	}
	l.dialect = best.dialect
	var row rawRow
	l.scan(head[best.start:], last, &row)
	if err := l.checkEncoding(row.text); err != nil {
		return 0, l.problem(best.line, "", err)
	}
	l.header, l.headerLine = row.text, best.line
	for at, raw := range row.cells {
		name := Cell{raw: raw}.Text()
		if l.names = append(l.names, name); name != "" {
			l.named = at + 1
		}
	}
	return best.end, errors.Join(l.place(), l.checkTitle(head[:best.start]))
}

// findHeader returns the first of the rows that name the most columns.
func (d dialect) findHeader(head string, last bool, wanted map[string]int) (best candidate) {
	var row rawRow
	for line, start := 1, 0; line <= maxTitleLines && start < len(head); {
		size, lines := d.scan(head[start:], last, &row)
		if size == 0 {
			break
		}
		// A later header under a fair one starts another table, and must not hide the rows between.
		if matches := row.matches(wanted); matches > best.matches && best.matches < 2 {
			best = candidate{dialect: d, line: line, start: start, end: start + size, matches: matches}
		}
		line, start = line+lines, start+size
	}
	return best
}

// matches counts the cells that name a column.
func (r *rawRow) matches(wanted map[string]int) (n int) {
	for _, raw := range r.cells {
		if _, quoted := (Cell{raw: raw}).unquote(); (!quoted || r.strayQuote) && strings.ContainsAny(strings.TrimRight(raw, "\r"), "\r\n") {
			return 0 // many rows, seen through the wrong line ending
		}
		if _, ok := wanted[Fold(raw)]; ok {
			n++
		}
	}
	return n
}

// IsHeader reports whether most of the row's cells name a column. The rows
// after such a one are likely to be in another order than those before it.
func (r *Row) IsHeader() bool {
	if r.origin != nil { // of whose many columns only a few may be wanted
		return r.origin.matches(r.origin.layout.wanted) > 1
	}
	return 2*r.matches(r.layout.wanted) > len(r.cells)
}

func (l *layout) whyNoHeader(head string, last bool) error {
	names := strings.Join(l.requiredNames(), ", ")
	if names == "" { // any will do
		for _, column := range l.columns {
			names += " or " + column.Name
		}
		names = strings.TrimPrefix(names, " or ")
	}
	switch {
	case l.dialect == transcribed:
		return fmt.Errorf("no header was found: put a row first that names the columns (%s)", names)
	case !last && !strings.ContainsAny(head, "\r\n"):
		return errLongRow
	case strings.TrimSpace(head) == "":
		return errors.New("the file is empty: it needs at least a header")
	}
	return fmt.Errorf("no header was found: put a row first that names the columns (%s), between commas, semicolons or tabs", names)
}

func (l *layout) requiredNames() (names []string) {
	for _, column := range l.columns {
		if column.Required {
			names = append(names, column.Name)
		}
	}
	return names
}

// found counts the columns that the header has.
func (l *layout) found() (n int) {
	for column := range l.places {
		if l.Has(column) {
			n++
		}
	}
	return n
}

// place finds each column's cell.
func (l *layout) place() error {
	var problems []error
	var others []string
	l.places = slices.Repeat([]int{-1}, len(l.columns))
	repeated := make([]bool, len(l.columns))
	for at, name := range l.names {
		switch column, ok := l.wanted[Fold(name)]; {
		case !ok:
			others = append(others, name)
		case l.Has(column):
			repeated[column] = true
		default:
			l.places[column] = at
		}
	}
	for i, column := range l.columns {
		var cause error
		if repeated[i] {
			cause = errors.New("the column is there more than once: remove or rename all but one")
		} else if !l.Has(i) {
			if near := slices.IndexFunc(others, func(name string) bool { return resembles(name, column.Name) }); near >= 0 && !column.Foreign {
				cause = fmt.Errorf("%s looks like this column misspelt: call it %s, or something unlike that if it is another column",
					Quote(others[near]), column.Name)
			} else if column.Required {
				cause = errors.New("the column is missing")
			}
		}
		if cause != nil {
			problems = append(problems, l.HeaderProblem(i, cause))
		}
	}
	return errors.Join(problems...)
}

// checkTitle refuses to skip a row of data above the header, as sorting a file leaves.
func (l *layout) checkTitle(title string) error {
	row := Row{layout: l}
	for line := 1; title != ""; {
		size, lines := l.scan(title, true, &row.rawRow)
		if row.fits() && row.looksLikeData() {
			return l.problem(line, "", errors.New("this looks like a row of data, but the header is below it: move the header to the top"))
		}
		title, line = title[size:], line+lines
	}
	return nil
}

func (r *Row) looksLikeData() bool {
	filled, word := 0, false
	for i, column := range r.layout.columns {
		if cell := r.Cell(i); !cell.Empty() {
			filled, word = filled+1, !strings.Contains(cell.Text(), " ")
		} else if column.Required && r.layout.named <= 3 {
			return false
		}
	}
	if filled == 1 && len(r.layout.requiredNames()) == 0 { // in a bare list of ids, only a title has spaces
		return word
	}
	return filled > 2 || filled == 2 && r.layout.named == 2 && unicode.IsDigit(rune(r.text[0]))
}
