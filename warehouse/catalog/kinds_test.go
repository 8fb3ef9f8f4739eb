package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/formats/sheet"
)

func TestCells(t *testing.T) {
	for _, c := range []struct {
		kind              kind
		priority          string
		cell, want, fault string
	}{
		{kind: zoneKind, cell: "america/new york", want: "America/New_York"},
		{kind: zoneKind, cell: "utc", want: "UTC"},
		{kind: zoneKind, cell: "Etc/GMT+5", want: "Etc/GMT+5"},
		{kind: zoneKind, cell: "America/Port-au-Prince", want: "America/Port-au-Prince"},
		{kind: zoneKind, cell: "Local", fault: "not an IANA time zone"},
		{kind: zoneKind, cell: "localtime", fault: "not an IANA time zone"},
		{kind: zoneKind, cell: "right/UTC", fault: "not an IANA time zone"},
		{kind: zoneKind, cell: "America", fault: "not an IANA time zone"},
		{kind: zoneKind, cell: "+05:30", fault: "not an IANA time zone"},
		{kind: omitKind, cell: "Device,video  device", want: "video device"},
		{kind: omitKind, cell: "video site", fault: `"site" is not one of video, creative, country, device`},
		{kind: cuePointsKind, cell: "14:00, 420.5; 840", want: "420.5 840"},
		{kind: cuePointsKind, cell: "420,840", fault: "one cue point or several"},
		{kind: cuePointsKind, cell: "30,60", fault: "one cue point or several"},
		{kind: cuePointsKind, cell: "420 -1", fault: "not a duration"},
		{kind: priceKind, cell: "0.0000005", want: "0.000001"},
		{kind: priceKind, cell: "1000000000.000001", fault: "not a price"},
		{kind: shareKind, cell: "100.00004", want: "100"},
		{kind: goalKind, priority: "guaranteed", cell: "1,000,000", want: "1000000"},
		{kind: goalKind, priority: "guaranteed", cell: "50%", fault: "not a whole number"},
		{kind: goalKind, priority: "price", cell: "0", fault: "no ads or no limit"},
		{kind: goalKind, priority: "price", cell: "9223372036854775807", fault: "past the limit"},
		{kind: goalKind, priority: "sponsorship", cell: "50%", want: "50"},
		{kind: goalKind, priority: "sponsorship", cell: "101", fault: "as a sponsorship's goal must be"},
		{kind: urlKind, cell: "http://[::1]:8080/${X}%", want: "http://[::1]:8080/${X}%"},
		{kind: urlKind, cell: "javascript:alert(1)//https://a.example", fault: "not an http:// or https:// URL"},
		{kind: urlKind, cell: "//a.example", fault: "not an http://"},
		{kind: urlKind, cell: "https:///path", fault: "not an http://"},
		{kind: urlKind, cell: "https://a b/", fault: "not an http://"},
		{kind: urlKind, cell: "https://a.example/\r\nSet-Cookie: a", fault: "not an http://"},
		{kind: mediaTypeKind, cell: "mp4", fault: "not a media type"},
		{kind: keyKind, cell: strings.Repeat("k", maxKey), want: strings.Repeat("k", maxKey)},
		{kind: keyKind, cell: strings.Repeat("é", 128), fault: "longer than the limit of 255 bytes"},
		{kind: keyKind, cell: "1.23457E+15", fault: "lost digits"},
		{kind: keyKind, cell: "a\nb", fault: "control character"},
		{kind: textKind, cell: "Series\u00a01", want: "Series 1"},
		{kind: textKind, cell: strings.Repeat("x", maxText+1), fault: "longer than the limit of 16,384 bytes"},
		{kind: targetingKind, cell: "genre =", fault: "expected a value"},
		{kind: daypartsKind, cell: "weekly", fault: "not a day"},
		{kind: frequencyCapKind, cell: "3", fault: "not a cap"},
	} {
		line := &row{table: &table{columns: []column{{name: "priority"}}}, values: []any{c.priority}}
		value, err := c.kind.parse(sheet.CellOf(c.cell), line)
		if c.fault != "" {
			assert.ErrorContains(t, err, c.fault, c.cell)
		} else if assert.NoError(t, err, c.cell) {
			assert.Equal(t, c.want, c.kind.cell(value))
		}
	}
}
