package targeting

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	symbol
	word
	quoted
)

type token struct {
	kind   tokenKind
	text   string // without quotes and escapes
	offset int
}

const symbols = "(),=!<>"

// closers holds what may close each opening quote. Word processors curl
// quotes, and not always both of a pair.
var closers = map[rune]string{'"': `"”`, '“': `"”“`, '”': `"”`, '„': `"”“`, '\'': `'’`, '‘': `'’`}

// readToken returns the first token of source[offset:] and where it ends.
func readToken(source string, offset int) (token, int, error) {
	rest := strings.TrimLeftFunc(source[offset:], unicode.IsSpace)
	t := token{offset: len(source) - len(rest)}
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case strings.HasPrefix(rest, "!="), strings.HasPrefix(rest, "<>"), strings.HasPrefix(rest, "=="):
		t.kind, t.text = symbol, rest[:2]
	case strings.ContainsRune(symbols, first):
		t.kind, t.text = symbol, rest[:1]
	case closers[first] != "":
		text, length, err := readQuoted(rest[size:], closers[first])
		t.kind, t.text = quoted, text
		return t, t.offset + size + length, err
	default:
		t.kind, t.text = word, rest
		if stop := strings.IndexFunc(rest, endsWord); stop >= 0 {
			t.text = rest[:stop]
		}
	}
	return t, t.offset + len(t.text), nil
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(symbols+`"“”`, r) }

// readQuoted reads through the closing quote. A backslash before a quote or
// another backslash makes that part of the text.
func readQuoted(source, closers string) (text string, length int, err error) {
	var b strings.Builder
	for length < len(source) {
		r, size := utf8.DecodeRuneInString(source[length:])
		length += size
		if strings.ContainsRune(closers, r) {
			return b.String(), length, nil
		}
		if next, size := utf8.DecodeRuneInString(source[length:]); r == '\\' && strings.ContainsRune(closers+`\`, next) {
			r, length = next, length+size
		}
		b.WriteRune(r)
	}
	return "", length, errors.New("this quote is never closed")
}
