package vast

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// appendText appends any text so that it is that text in an element or an
// attribute. What XML cannot hold becomes U+FFFD.
func appendText(dst []byte, text string) []byte {
	for _, c := range text {
		switch {
		case c == '&':
			dst = append(dst, "&amp;"...)
		case c == '<':
			dst = append(dst, "&lt;"...)
		case c == '>':
			dst = append(dst, "&gt;"...)
		case c == '"' || c == '\t' || c == '\n' || c == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		case c < ' ' || c == 0xfffe || c == 0xffff:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		default:
			dst = utf8.AppendRune(dst, c)
		}
	}
	return dst
}

// plain marks the bytes that may stand anywhere in a URL. Braces and the like
// are among them, as the schemas allow them and third parties' macros use them.
var plain = func() (set [256]bool) {
	for c := '!'; c <= '~'; c++ {
		set[c] = !strings.ContainsRune(`"#%<>[]`, c)
	}
	return set
}()

// AppendURL appends a URL as people write them, percent-encoding whatever could
// not stand in a URI, a CDATA section or a header. Macros such as [ERRORCODE]
// stay, for the player to fill.
func AppendURL(dst []byte, url string) []byte {
	inFragment := false
	for at := 0; at < len(url); {
		end := at
		for end < len(url) && plain[url[end]] {
			end++
		}
		if end == at {
			switch url[at] {
			case '%':
				if len(url) > at+2 && consistsOf(url[at+1:at+3], hexDigits) {
					end += 3
				}
			case '#':
				if !inFragment {
					end, inFragment = end+1, true
				}
			case '[':
				end += bracketed(url[:at], url[at:])
			}
		}
		if end == at {
			dst, at = append(dst, '%', hexDigits[url[at]>>4], hexDigits[url[at]&0xf]), at+1
		} else {
			dst, at = append(dst, url[at:end]...), end
		}
	}
	return dst
}

const hexDigits = "0123456789ABCDEFabcdef"

// bracketed returns the length of the macro or IPv6 host with which rest starts, or 0.
func bracketed(before, rest string) int {
	const longest = 64
	inner, _, closed := strings.Cut(rest[1:min(len(rest), longest)], "]")
	if !closed || inner == "" {
		return 0
	}
	isHost := strings.HasSuffix(before, "://") && len(before) <= len("https://") && consistsOf(inner, hexDigits+":.")
	isMacro := inner[0] > '9' && consistsOf(inner, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")
	if isHost || isMacro || inner == "timestamp" || inner == "random" { // those two predate the standard's
		return len(inner) + 2
	}
	return 0
}

func consistsOf(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }

// appendClock appends HH:MM:SS, and .mmm unless that is zero. The schemas know no 24th hour.
func appendClock(dst []byte, d time.Duration) []byte {
	d = min(d, 24*time.Hour-time.Millisecond)
	dst = append(appendTwoDigits(dst, d/time.Hour), ':')
	dst = append(appendTwoDigits(dst, d/time.Minute%60), ':')
	dst = appendTwoDigits(dst, d/time.Second%60)
	if millis := d / time.Millisecond % 1000; millis > 0 {
		dst = appendTwoDigits(append(dst, '.', '0'+byte(millis/100)), millis%100)
	}
	return dst
}

func appendTwoDigits(dst []byte, n time.Duration) []byte {
	return append(dst, '0'+byte(n/10), '0'+byte(n%10))
}
