package querylog

import (
	"regexp"
	"strings"
)

const (
	// longestText bounds an entry, in bytes.
	longestText = 8 << 10
	blank       = "…"
)

var (
	// hashLike finds a viewer's hash in hexadecimal, or in decimal as Parquet has it.
	hashLike = regexp.MustCompile(`[[:xdigit:]]{16,}`)
	// quoted finds SQL's strings, quoted names and comments. One that is hard to delimit runs to the end.
	quoted = regexp.MustCompile(`(?s)\b[eE]'.*|'[^']*'?|"[^"]*"?|--[^\n]*|/\*.*|\$\w*\$.*`)
	// harmless is a quoted date, or time.
	harmless = regexp.MustCompile(`^'\d{4}-\d\d-\d\d([ T][\d:+-]+Z?)?'$`)
)

func withoutHashes(text string) string { return hashLike.ReplaceAllLiteralString(text, blank) }

// redacted returns the entry with a text of bounded length, and nothing in it that may name a viewer.
func (e Entry) redacted() Entry {
	text := e.Text
	if e.Kind == SQL { // a report cannot ask about a viewer
		text = redactSQL(text, e.Outcome)
	}
	if len(text) > longestText {
		text = text[:longestText] + blank
	}
	text = strings.ToValidUTF8(text, "")
	e.Text, e.Redacted = text, text != e.Text
	return e
}

func redactSQL(text string, outcome Outcome) string {
	switch {
	case !strings.Contains(strings.ToLower(text), "viewer"):
		return withoutHashes(text)
	case outcome == Failed: // it may be no SQL, so an id may stand anywhere
		return "(a query about viewers)"
	}
	return withoutHashes(quoted.ReplaceAllStringFunc(text, func(literal string) string {
		if harmless.MatchString(literal) {
			return literal
		}
		return blank
	}))
}
