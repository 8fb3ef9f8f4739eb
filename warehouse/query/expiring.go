package query

import (
	"regexp"
	"slices"
	"strings"

	"example.com/sprocket/formats/table"
)

var expiring = regexp.MustCompile(`\b(delivery|delivery_hourly|inventory|long_tail|ad_requests|served_ads)\b`)

// ExpiringTables returns those that a query names and whose rows can expire. It goes by
// words, so it may take a column or a text for one.
func ExpiringTables(query string) (names []table.Name) {
	for _, word := range expiring.FindAllString(strings.ToLower(query), -1) {
		if !slices.Contains(names, table.Name(word)) {
			names = append(names, table.Name(word))
		}
	}
	return names
}
