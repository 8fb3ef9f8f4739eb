package targeting

import (
	"unicode"
	"unicode/utf8"
)

// Fold returns text in a form that all its spellings in upper and lower case
// share. The result is valid UTF-8.
func Fold(text string) string { return string(AppendFold(nil, text)) }

// AppendFold appends what [Fold] returns.
func AppendFold[Text string | []byte](to []byte, text Text) []byte {
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			to, i = append(to, c), i+1
			continue
		}
		r, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))]))
		// Through upper case, since some letters have two lower ones: σ and ς.
		to, i = utf8.AppendRune(to, unicode.ToLower(unicode.ToUpper(r))), i+size
	}
	return to
}
