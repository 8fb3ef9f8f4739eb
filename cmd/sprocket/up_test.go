package main

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/ramdisk"
	"example.com/sprocket/internal/config"
)

func TestUpPushesANewHomeAndStopsAPausedLine(t *testing.T) {
	p := newPublisher(t)
	p.add(oneLine())
	server := p.listen(p.command("up", "--console", "127.0.0.1:0"))
	p.get(p.oneAd(server.url + adTag).Impression)

	p.add(rows{}.book(1, cells{"status": "paused"}, nil, nil))
	p.until(func() bool { return len(p.ads(server.url+adTag)) == 0 })

	server.stop()
	p.backfill()
	assert.Equal(t, []string{"1,0.020000"}, p.selects("SELECT sum(impressions), sum(revenue) FROM delivery"))
}

func TestUpServesTheURLThatTheDemoPrints(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the whole demo")
	}
	p := newPublisher(t)
	p.home = config.Home(ramdisk.TempDir(t))
	tag := regexp.MustCompile(`curl '(.*)'`).FindStringSubmatch(p.must("demo"))
	require.NotNil(t, tag)

	server := p.listen(p.command("up", "--console", "127.0.0.1:0"))
	assert.Len(t, p.ads(server.at(tag[1])+"&max_ads=3"), 3)
	server.stop()
}
