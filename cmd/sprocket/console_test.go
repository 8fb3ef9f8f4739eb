package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/browser"
	"example.com/sprocket/fixtures/players"
	"example.com/sprocket/internal/config"
)

func TestATraffickerChecksAvailsBooksALinePlaysItAndFindsItInAReport(t *testing.T) {
	needsOutsiders(t)
	p, page := newPublisher(t), players.NewPage(t)
	p.home, _ = demoHome(t)
	p.configure("serve: {ship_every: 100ms}")
	server := p.listen(p.command("up", "--console", "127.0.0.1:0"))
	said, err := os.ReadFile(server.cmd.Stderr.(*os.File).Name())
	require.NoError(t, err)
	wayIn := regexp.MustCompile(`http\S+invitation=\w+`).Find(said)
	require.NotNil(t, wayIn, "%s", said)

	// The first operator invites a trafficker, who chooses a password and logs in with it.
	b := browser.Start(t)
	b.Open(string(wayIn))
	b.Fill("New password", "correct horse")
	b.Press("Save and log in")
	b.Press("Users")
	b.Fill("Name", "trafficking", "Role", "trafficker")
	b.Press("Add and invite")
	b.Open(b.Text("pre"))
	b.Fill("New password", "battery staple")
	b.Press("Save and log in")
	b.Press("Log out")
	b.Fill("Name", "trafficking", "Password", "battery staple")
	b.Press("Log in")
	require.NotContains(t, b.Text("aside"), "Pipelines")

	// No other ad is as short as ours, so it wins a break of its length.
	seconds := fmt.Sprint(players.VideoSeconds)
	b.Press("Avails")
	b.Fill("Targeting", "country = US", "Goal", "1,000", "Creative's length", seconds)
	b.Press("Check avails")
	require.Contains(t, b.Text(".notice.good"), "fits")
	b.Press("Book it")
	b.Fill("Name", "Winter launch", "Advertiser", "Voltaro Motors", "Price", "$2,500", "Pacing", "asap")
	b.Press("Add line item")
	require.Regexp(t, `(?s)Goal\s+1,000.*Targeting\s+country = US`, b.Text("main"))
	b.Press("Add a creative")
	b.Fill("Name", "Launch spot", "Duration", seconds)
	b.Press("Add creative")
	b.Press("Add a rendition")
	b.Fill("URL", page.VideoURL(), "Type", players.VideoType, "Width", "160", "Height", "90")
	b.Press("Add rendition")
	b.Press("Launch spot")
	creative := b.Eval(`() => location.href`)

	b.Press("Videos")
	video := b.Text("td code")
	b.Press("Sites")
	b.Press(b.Text("td a"))
	b.Press("Get its tag")
	b.Fill("A video's key", video)
	b.Press("Fill it in")
	tag := server.at(b.Text("pre")) + "&country=US&max_duration=" + seconds
	p.until(func() bool { return len(p.ads(tag)) == 1 })
	page.Play(t, tag)

	b.Open(creative)
	b.Press("Preview")
	assert.Equal(t, "160", b.Eval(`async () => { const video = document.querySelector("video"); await video.play(); return video.videoWidth }`))

	b.Press("Winter launch")
	b.Press("Report")
	report := b.Eval(`() => location.href`) + "&measures=impressions,gross_revenue&to=" + time.Now().AddDate(0, 0, 1).Format(time.DateOnly)
	p.until(func() bool {
		p.backfill()
		b.Open(report)
		return strings.Contains(b.Text("main"), "2.50")
	})
	b.Press("Line items") // the report's tab
	assert.Regexp(t, `^Winter launch\b(?s:.*)\s1\s.*\s2\.50\s`, b.Text("tbody"), "one impression, as the preview counts nowhere")
	assert.Empty(t, b.Problems())
	server.stop()
}

func TestTheConsoleLeavesOnlyTheUsualPortForAnother(t *testing.T) {
	usual := config.Console{Listen: config.UsualConsole}
	first, err := listenForConsole(t.Context(), io.Discard, "", usual)
	require.NoError(t, err)
	defer first.Close()
	second, err := listenForConsole(t.Context(), io.Discard, "", usual)
	require.NoError(t, err)
	defer second.Close()

	_, err = listenForConsole(t.Context(), io.Discard, first.Addr().String(), usual)
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
	_, err = listenForConsole(t.Context(), io.Discard, "", config.Console{Listen: second.Addr().String()})
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
}
