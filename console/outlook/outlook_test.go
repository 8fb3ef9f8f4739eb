package outlook_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/console/access"
	"example.com/sprocket/fixtures/consoletest"
)

func TestALineThatIsBehindIsAtRiskForItsSellerAlone(t *testing.T) {
	site := consoletest.Example(t)
	c := site.As(access.Trafficker, 1)
	end := time.Now().AddDate(0, 0, 10).Format(time.DateOnly)
	require.Equal(t, http.StatusOK, c.Post("/api/line_items/1", "revision=1&priority=guaranteed&goal=1000000&start=2026-06-01&end="+end).Status)

	var overview struct {
		AtRisk []struct {
			Name      string
			Delivered int64
		} `json:"at_risk"`
	}
	c.JSON("/api/", &overview)
	require.Len(t, overview.AtRisk, 1)
	assert.Equal(t, "Line 1", overview.AtRisk[0].Name)
	assert.Positive(t, overview.AtRisk[0].Delivered)

	var report struct{ Rows []struct{ Impressions int64 } }
	c.JSON("/api/reports?from=2026-06-01&to=2026-06-03&measures=impressions&where=line_item%3D1", &report)
	var course struct {
		Earlier int64
		Days    []struct{ Delivered int64 }
	}
	c.JSON("/api/pacing/1", &course)
	for _, day := range course.Days {
		course.Earlier += day.Delivered
	}
	assert.Equal(t, report.Rows[0].Impressions, course.Earlier)

	partner := site.As(access.Viewer, 2)
	assert.NotContains(t, partner.Get("/api/").Body+partner.Get("/api/pacing").Body, "Line 1")
}

func TestAvailsTellNothingOfAnOmittedDimension(t *testing.T) {
	site := consoletest.Catalogued(t)
	operator, viewer := site.As(access.Operator, 0), site.As(access.Viewer, 1)
	require.Equal(t, http.StatusOK, operator.Post("/api/networks/1", "revision=1&omit=video+country").Status)
	const noForecast = http.StatusConflict
	for targeting, status := range map[string]int{
		"country = US": http.StatusForbidden, "device = tv and not (slot = midroll or region = US-CA)": http.StatusForbidden,
		"series = News": http.StatusForbidden, "device = tv and kv.tier = free": noForecast,
	} {
		question := "/api/avails?network=1&start=2099-01-01&end=2099-01-01&targeting=" + url.QueryEscape(targeting)
		assert.Equal(t, status, viewer.Get(question).Status, targeting)
		assert.Equal(t, noForecast, operator.Get(question).Status, targeting)
	}
}

func TestForecastsAgreeWithReportsAndNameNoOtherNetworksLine(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the demo's week")
	}
	site := consoletest.Demo(t)
	c := site.As(access.Viewer, 1)

	type day struct {
		Date        string
		Requests    int64
		Impressions int64
		Revenue     json.Number
	}
	var overview struct{ Days []day }
	c.JSON("/api/", &overview)
	shown := overview.Days[len(overview.Days)-4]
	var report struct{ Rows []day }
	c.JSON(fmt.Sprintf("/api/reports?from=%s&to=%[1]s&measures=requests,impressions,revenue", shown.Date), &report)
	assert.Positive(t, shown.Requests)
	assert.Equal(t, []int64{report.Rows[0].Requests, report.Rows[0].Impressions}, []int64{shown.Requests, shown.Impressions})
	assert.Regexp(t, `^`+shown.Revenue.String()+`\.?0*$`, report.Rows[0].Revenue)

	type lines []struct{ ID int64 }
	var own struct{ Rows lines }
	c.JSON("/api/line_items?limit=1000", &own)
	var named struct{ Lines, Contenders, Rivals lines }
	c.JSON("/api/forecast", &named)
	require.NotEmpty(t, named.Lines)
	c.JSON(fmt.Sprint("/api/pacing/", named.Lines[0].ID), &named)
	tomorrow := time.Now().AddDate(0, 0, 1).Format(time.DateOnly)
	question := "/avails?start=" + tomorrow + "&end=" + tomorrow
	c.JSON("/api"+question, &named)
	require.NotEmpty(t, named.Contenders)
	require.NotEmpty(t, named.Rivals)
	assert.Subset(t, append(own.Rows, struct{ ID int64 }{}), append(append(named.Lines, named.Contenders...), named.Rivals...))

	for _, page := range []string{"/forecast", question, fmt.Sprint("/pacing/", named.Lines[0].ID)} {
		assert.Contains(t, c.Get(page).Body, `<figure class="chart">`, page)
	}
}
