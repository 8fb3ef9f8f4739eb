package sheet

import "strings"

// dialect is how a file separates cells and rows.
//
// Rows are scanned here because encoding/csv turns CRLF within quotes into LF
// and does not say whether a cell was quoted. Either would merge distinct ids.
type dialect struct {
	delimiter byte
	newline   byte // '\n', with or without '\r' before it, or '\r' alone
}

// rawRow is a row cut into cells that still have their quotes and padding.
type rawRow struct {
	text       string // without its line ending
	cells      []string
	strayQuote bool // some cell goes on after its closing quote
}

// scan cuts the first row of text into row, and returns the bytes and lines
// that it takes: zero if the text ends first. If last is set, the end of the
// text ends a row.
func (d dialect) scan(text string, last bool, row *rawRow) (size, lines int) {
	row.cells, row.strayQuote = row.cells[:0], false
	end := indexOrEnd(text, d.newline)
	lines = 1
	if strings.IndexByte(text[:end], '"') < 0 {
		row.cells = split(row.cells, strings.TrimSuffix(text[:end], "\r"), d.delimiter)
	} else if end = d.scanQuoted(text, row); end >= 0 {
		lines += strings.Count(text[:end], string(d.newline))
	}
	if end < 0 || end == len(text) && !last {
		return 0, 0
	}
	row.text = strings.TrimSuffix(text[:end], "\r")
	return min(end+1, len(text)), lines
}

func split(cells []string, line string, delimiter byte) []string {
	for {
		end := strings.IndexByte(line, delimiter)
		if end < 0 {
			return append(cells, line)
		}
		cells, line = append(cells, line[:end]), line[end+1:]
	}
}

// scanQuoted returns where the row ends, or -1 if the text ends within quotes.
// A quote opens a cell only at its start; elsewhere it is text, as in 5" disk.
func (d dialect) scanQuoted(text string, row *rawRow) int {
	padding := " \t"
	if d.delimiter == '\t' {
		padding = " "
	}
	for start := 0; ; {
		end, closed := start, -1
		if opened := strings.TrimLeft(text[start:], padding); strings.HasPrefix(opened, `"`) {
			length := quotedLength(opened)
			if length < 0 {
				return -1
			}
			closed = len(text) - len(opened) + length
			end = closed
		}
		for end < len(text) && text[end] != d.delimiter && text[end] != d.newline {
			end++
		}
		if closed >= 0 && strings.TrimSpace(text[closed:end]) != "" {
			row.strayQuote = true
		}
		if end == len(text) || text[end] == d.newline {
			row.cells = append(row.cells, strings.TrimSuffix(text[start:end], "\r"))
			return end
		}
		row.cells, start = append(row.cells, text[start:end]), end+1
	}
}

// quotedLength returns the length of the quoted text at the start of s, with
// both quotes, or -1 if it is not closed.
func quotedLength(s string) int {
	for at := 1; ; at++ {
		next := strings.IndexByte(s[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next + 1; at == len(s) || s[at] != '"' {
			return at
		}
	}
}

// wholeRows returns how many bytes at the start of text are whole rows.
func (d dialect) wholeRows(text string, last bool) int {
	quote := indexOrEnd(text, '"')
	// Up to the first quote, every line is a row.
	whole := strings.LastIndexByte(text[:quote], d.newline) + 1
	var row rawRow
	for whole < len(text) {
		size, _ := d.scan(text[whole:], last, &row)
		if size == 0 {
			break
		}
		whole += size
	}
	return whole
}

func indexOrEnd(s string, c byte) int {
	if at := strings.IndexByte(s, c); at >= 0 {
		return at
	}
	return len(s)
}

func (r *rawRow) blank() bool {
	for _, raw := range r.cells {
		if !(Cell{raw: raw}).Empty() {
			return false
		}
	}
	return true
}
