package sheet

import (
	"fmt"
	"strconv"
	"strings"
)

// Problem is a fault at a place in a file.
type Problem struct { //nolint:errname // the word that users and the docs know it by
	File   string
	Line   int    // where the row starts, from 1
	Column string // empty if the fault is not one column's
	Cause  error
}

func (p *Problem) Error() string {
	if p.Column == "" {
		return fmt.Sprintf("%s, line %d: %v", p.File, p.Line, p.Cause)
	}
	return fmt.Sprintf("%s, line %d, column %s: %v", p.File, p.Line, p.Column, p.Cause)
}

func (p *Problem) Unwrap() error { return p.Cause }

func (l *layout) problem(line int, column string, cause error) *Problem {
	return &Problem{File: l.file, Line: line, Column: column, Cause: cause}
}

// Quote returns a user's text for a message: quoted, short, and harmless to a terminal.
func Quote(text string) string {
	const limit = 60
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strconv.Quote(text)
}
