package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/daemon"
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

var demoRun struct {
	sync.Once
	folder  *daemon.Folder
	printed []byte
	err     error
}

// demoHome returns a copy of a home in which the demo has run, and what that printed. All tests share one run.
func demoHome(t *testing.T) (_ config.Home, printed string) {
	d := &demoRun
	d.Do(func() {
		if d.folder, d.err = daemon.NewFolder("demo"); d.err != nil {
			return
		}
		var progress strings.Builder
		cmd := exec.CommandContext(t.Context(), "sprocket", "--home", d.folder.Path, "demo")
		cmd.Stderr = &progress
		if d.printed, d.err = cmd.Output(); d.err != nil {
			d.err = fmt.Errorf("%w\n%s", d.err, &progress)
		}
	})
	require.NoError(t, d.err)
	home := ramdisk.TempDir(t)
	require.NoError(t, os.CopyFS(home, os.DirFS(d.folder.Path)))
	return config.Home(home), string(d.printed)
}

func TestUpServesTheURLThatTheDemoPrints(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the whole demo")
	}
	p := newPublisher(t)
	home, printed := demoHome(t)
	p.home = home
	tag := regexp.MustCompile(`curl '(.*)'`).FindStringSubmatch(printed)
	require.NotNil(t, tag)

	server := p.listen(p.command("up", "--console", "127.0.0.1:0"))
	assert.Len(t, p.ads(server.at(tag[1])+"&max_ads=3"), 3)
	server.stop()
}
