package main

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/internal/config"
)

// A publisher books ads and serves them, by the commands that a user would type.
type publisher struct {
	installation
	client *http.Client
}

const (
	// How long a test waits for what should come at once.
	patience, glance = 5 * time.Minute, 20 * time.Millisecond

	adTag = "/vast?site=web&video=pilot"
)

// newPublisher has one network, site and video. Its tests run in parallel.
func newPublisher(t *testing.T) publisher { return newPublisherWith(t, "") }

func newPublisherWith(t *testing.T, settings string) publisher {
	t.Parallel()
	p := publisher{
		installation{t, config.Home(filepath.Join(ramdisk.TempDir(t), "home"))},
		&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	if settings != "" {
		require.NoError(t, os.Mkdir(string(p.home), 0o750))
		p.configure(settings)
	}
	p.add(rows{
		"networks": {{"id": 1, "name": "Harborlight", "timezone": "America/New_York"}},
		"sites":    {{"id": 1, "network_id": 1, "key": "web", "name": "Web"}},
		"videos":   {{"id": 1, "network_id": 1, "key": "pilot", "title": "Pilot", "duration": 1320, "cue_points": "420 840"}},
	})
	return p
}

type (
	cells = map[string]any
	rows  map[string][]cells // by table
)

// book adds a line item with one creative of the same id. The cells given replace the usual ones.
func (r rows) book(id int, line, creative, rendition cells) rows {
	r.with("line_items", line, cells{
		"id": id, "network_id": 1, "advertiser": fmt.Sprint("Advertiser ", id), "name": fmt.Sprint("Line ", id),
		"priority": "price", "start": "2026-01-01", "end": "2099-12-31", "price_model": "cpm", "price": 20,
	})
	r.with("creatives", creative, cells{"id": id, "line_item_id": id, "name": "Spot", "duration": 15})
	if creative["wrapper_url"] == nil {
		r.with("renditions", rendition, cells{
			"id": id, "creative_id": id, "url": "https://media.example/spot.mp4", "type": "video/mp4", "width": 160, "height": 90,
		})
	}
	return r
}

func (r rows) with(table string, given, usual cells) {
	maps.Copy(usual, given)
	r[table] = append(r[table], usual)
}

func (r rows) track(creative int, event, url string) {
	r.with("trackers", nil, cells{"id": len(r["trackers"]) + 1, "creative_id": creative, "event": event, "url": url})
}

// add imports rows into the catalog.
func (p publisher) add(tables rows) {
	dir := p.TempDir()
	for table, records := range tables {
		all := cells{}
		for _, record := range records {
			maps.Copy(all, record)
		}
		lines := [][]string{slices.Sorted(maps.Keys(all))}
		for _, record := range records {
			line := make([]string, len(all))
			for i, column := range lines[0] {
				if value, ok := record[column]; ok {
					line[i] = fmt.Sprint(value)
				}
			}
			lines = append(lines, line)
		}
		var text bytes.Buffer
		require.NoError(p, csv.NewWriter(&text).WriteAll(lines))
		require.NoError(p, os.WriteFile(filepath.Join(dir, table+".csv"), text.Bytes(), 0o600))
	}
	p.must("catalog", "import", dir)
}

// publish imports rows and pushes them.
func (p publisher) publish(tables rows) {
	p.add(tables)
	p.must("run", "push")
}

func (p publisher) configure(settings string) {
	require.NoError(p, os.WriteFile(p.home.Settings(), []byte(settings), 0o600))
}

// must runs a command and returns its results.
func (p publisher) must(args ...string) string {
	p.Helper()
	var progress strings.Builder
	cmd := p.command(args...)
	cmd.Stderr = &progress
	results, err := cmd.Output()
	require.NoError(p, err, "%s", &progress)
	return string(results)
}

// backfill brings the tables up to date with all that the servers have shipped.
func (p publisher) backfill() {
	p.must("backfill", "--from", time.Now().AddDate(0, 0, -2).Format(time.DateOnly))
}

// selects returns the rows of a query as lines of CSV, without the header.
func (p publisher) selects(query string) []string {
	p.Helper()
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(p.must("sql", "--format", "csv", query), "\r", "")), "\n")[1:]
}

// An adServer is a running process.
type adServer struct {
	*testing.T
	url string
	cmd *exec.Cmd
}

func (p publisher) serve() adServer { return p.listen(p.command("serve")) }

var listening = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)\s`)

// listen starts an ad server on a free port, and waits until it is ready.
func (p publisher) listen(cmd *exec.Cmd) adServer {
	p.Helper()
	log, err := os.Create(filepath.Join(p.TempDir(), "log"))
	require.NoError(p, err)
	defer log.Close()
	logged := func() []byte { text, _ := os.ReadFile(log.Name()); return text }
	cmd.Args, cmd.Stderr = append(cmd.Args, "--listen", "127.0.0.1:0"), log
	require.NoError(p, cmd.Start())
	p.Cleanup(func() {
		if _ = cmd.Wait(); p.Failed() {
			p.Logf("%v said:\n%s", cmd.Args, logged())
		}
	})
	require.Eventually(p, func() bool { return listening.Match(logged()) }, patience, glance)
	return p.ready(adServer{p.T, string(listening.FindSubmatch(logged())[1]), cmd})
}

func (p publisher) ready(s adServer) adServer {
	p.Helper()
	p.until(func() bool { return p.send(http.MethodGet, s.url+"/readyz").status == http.StatusOK })
	return s
}

// until polls on the test's own goroutine, so that a condition may fail the test.
func (p publisher) until(condition func() bool) {
	p.Helper()
	for start := time.Now(); !condition(); time.Sleep(glance) {
		require.Less(p, time.Since(start), patience, "it never came about")
	}
}

// stop signals once, and expects a clean exit.
func (s adServer) stop() {
	s.Helper()
	require.NoError(s, s.cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(s, s.cmd.Wait())
}

func (s adServer) kill() {
	require.NoError(s, s.cmd.Process.Kill())
	require.Error(s, s.cmd.Wait())
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// send makes a request as an app would. Headers come in pairs of name and value.
func (p publisher) send(method, url string, headers ...string) answer {
	p.Helper()
	request, err := http.NewRequestWithContext(p.Context(), method, url, nil)
	require.NoError(p, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := p.client.Do(request)
	require.NoError(p, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p, err)
	return answer{response.StatusCode, response.Header, body}
}

// get expects success.
func (p publisher) get(url string, headers ...string) []byte {
	p.Helper()
	got := p.send(http.MethodGet, url, headers...)
	assert.Less(p, got.status, http.StatusMultipleChoices, "%s: %s", url, got.body)
	return got.body
}

// An inlineAd has Sprocket's own beacons, if it has no third party's.
type inlineAd struct {
	Line       int    `xml:"id,attr"`
	Impression string `xml:"InLine>Impression"`
	Click      string `xml:"InLine>Creatives>Creative>Linear>VideoClicks>ClickThrough"`
}

func (p publisher) ads(url string, headers ...string) []inlineAd {
	p.Helper()
	var vast struct{ Ad []inlineAd }
	require.NoError(p, xml.Unmarshal(p.get(url, headers...), &vast))
	return vast.Ad
}

func (p publisher) oneAd(url string, headers ...string) inlineAd {
	p.Helper()
	ads := p.ads(url, headers...)
	require.Len(p, ads, 1)
	return ads[0]
}
