package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/inbox"
	"example.com/sprocket/internal/config"
)

// urgent returns the P1 and P2 alerts that status prints, but for this machine's disk.
func (p publisher) urgent() (alerts []string) {
	out, err := p.command("status", "--format", "csv").Output()
	for line := range strings.Lines(string(out)) {
		if cells := strings.Split(line, ","); cells[1] == "P1" || cells[1] == "P2" {
			alerts = append(alerts, cells[2])
		}
	}
	assert.Equal(p, len(alerts) > 0, err != nil, "%s", out)
	return slices.DeleteFunc(alerts, func(alert string) bool { return strings.HasPrefix(alert, "disk-space/") })
}

func TestAKilledSchedulerIsToldOfOnceAndAStoppedOneIsQuiet(t *testing.T) {
	hook, post := inbox.NewWebhook(t), inbox.NewMailServer(t, config.NoTLS)
	p := newPublisherWith(t, fmt.Sprintf("alerts: {webhook: %q, mail: {server: %q, tls: none, from: a@example.com, to: [b@example.com]}}\n",
		hook.URL, post.Settings.Server))
	p.publish(rows{}.book(1, nil, nil, nil))
	p.must("dags", "pause", "monitor") // or the clock could start a delivery, for a signal to cut short
	assert.Equal(t, "Sent by webhook.\nSent by mail.\n", p.must("alerts", "test"))
	assert.Equal(t, "test", hook.Take()[0].Kind)
	post.Take()

	start := func() *exec.Cmd {
		scheduler := p.command("scheduler")
		log, err := os.CreateTemp(t.TempDir(), "")
		require.NoError(t, err)
		defer log.Close()
		scheduler.Stderr = log
		require.NoError(t, scheduler.Start())
		p.until(func() bool { said, _ := os.ReadFile(log.Name()); return strings.Contains(string(said), "msg=leading") })
		return scheduler
	}
	ofScheduler := func() []string {
		return slices.DeleteFunc(hook.TakeNotices(), func(notice string) bool { return !strings.HasSuffix(notice, "scheduler-dead") })
	}
	scheduler, server := start(), p.serve()
	assert.Empty(t, p.urgent())
	server.stop()
	assert.Empty(t, p.urgent())

	require.NoError(t, scheduler.Process.Kill())
	require.Error(t, scheduler.Wait())
	var askers sync.WaitGroup
	for range 3 {
		askers.Go(func() { assert.Equal(t, []string{"scheduler-dead"}, p.urgent()) })
	}
	askers.Wait()
	assert.Equal(t, []string{"firing scheduler-dead"}, ofScheduler())
	assert.True(t, slices.ContainsFunc(post.Take(), func(l inbox.Letter) bool {
		return strings.Contains(l.Header.Get("Subject"), "P1 firing: scheduler-dead")
	}))

	scheduler = start()
	assert.Empty(t, p.urgent())
	require.NoError(t, scheduler.Process.Signal(os.Interrupt))
	require.NoError(t, scheduler.Wait())
	assert.Empty(t, p.urgent())
	assert.Equal(t, []string{"resolved scheduler-dead"}, ofScheduler())
}

func TestAnAlertGetsOutWhenNoFileCanBeWritten(t *testing.T) {
	hook := inbox.NewWebhook(t)
	p := newPublisherWith(t, fmt.Sprintf("alerts: {webhook: %q}\n", hook.URL))
	p.publish(rows{}.book(1, nil, nil, nil))
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 0; exec sprocket status --home "$0"`, string(p.home)).CombinedOutput()
	require.Error(t, err)
	assert.NotContains(t, string(out), inbox.Secret)
	assert.Contains(t, hook.TakeNotices(), "firing state-down", "%s", out)
}
