package ui

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"example.com/sprocket/formats/ad"
)

// None stands for a value that there is not.
const None = "–"

// Count returns a number with its thousands marked.
func Count(n int64) string { return humanize.Comma(n) }

// Money returns an amount rounded half away from zero to two places.
func Money(m ad.Micros) string { return m.Rounded() }

// Percent returns a part of a whole, to one place.
func Percent(part, whole float64) string {
	if whole == 0 {
		return None
	}
	return fmt.Sprintf("%.1f%%", 100*part/whole)
}

// Time returns an instant to the minute, on a zone's clock.
func Time(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return None
	}
	return t.In(zone).Format("2 Jan 2006, 15:04 MST")
}

// Day returns a date such as 2026-06-01 as "1 Jun 2026", which no line breaks.
func Day(date string) string {
	parsed, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return date
	}
	return parsed.Format("2\u00a0Jan\u00a02006")
}

var acronyms = map[string]string{
	"id": "ID", "url": "URL", "cpm": "CPM", "cpc": "CPC", "cpcv": "CPCV", "ctr": "CTR", "ecpm": "eCPM",
	"tv": "TV", "asap": "ASAP", "csv": "CSV", "json": "JSON",
}

// Label returns a name such as line_item_id as a heading: "Line item ID".
func Label(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if acronym, ok := acronyms[word]; ok {
			words[i] = acronym
		} else if i == 0 {
			words[i] = capitalized(word)
		}
	}
	return strings.Join(words, " ")
}

// Sentence returns an error's text as a sentence.
func Sentence(text string) string {
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?:") {
		return capitalized(text)
	}
	return capitalized(text) + "."
}

func capitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if !unicode.IsLower(first) {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}
