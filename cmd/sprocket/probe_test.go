package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
)

// states runs a probe command, and returns the states that it prints.
func (p publisher) states(command string) (states []string, _ error) {
	p.Helper()
	text, err := p.command("probe", command, "--format", "json").Output()
	var probes []struct{ State string }
	require.NoError(p, json.Unmarshal(text, &probes), "%v", err)
	for _, probe := range probes {
		states = append(states, probe.State)
	}
	return states, err
}

func (p publisher) expectProbes(command string, healthy bool, want ...string) {
	p.Helper()
	states, err := p.states(command)
	assert.Equal(p, want, states)
	assert.Equal(p, healthy, err == nil, "%v", err)
}

// fails runs a command that must fail, and returns all that it says.
func (p publisher) fails(args ...string) string {
	p.Helper()
	said, err := p.command(args...).CombinedOutput()
	require.Error(p, err, "%s", said)
	return string(said)
}

// customersView is all that a probe must leave alone.
func (p publisher) customersView() (view []string) {
	for table := range strings.FieldsSeq("delivery delivery_hourly inventory long_tail ledger ad_requests served_ads") {
		view = append(view, p.selects("FROM "+table+" ORDER BY ALL")...)
	}
	return append(view, p.must("logs", "export"), p.must("pacing", "--format", "csv"))
}

// servePosted returns a server once it has posted that it has a snapshot.
func (p publisher) servePosted() adServer {
	server := p.serve()
	p.until(func() bool { return strings.Contains(p.must("rollout", "servers"), "stable") })
	return server
}

func TestAProbeIsCountedOnceAndInNoCustomersTable(t *testing.T) {
	p := newPublisher(t)
	p.publish(oneLine())
	assert.Contains(t, p.fails("probe", "send"), "no ad server", "nothing is called on a guess")
	server := p.serve()
	p.get(p.oneAd(server.url + adTag).Impression)
	server.stop()
	p.backfill()
	before := p.customersView()

	server = p.servePosted()
	p.must("run", "monitor")
	p.must("run", "monitor") // too soon for another
	p.expectProbes("send", true, "waiting")
	assert.Equal(t, http.StatusForbidden, p.send(http.MethodGet, server.url+"/probe").status)
	assert.Equal(t, http.StatusBadRequest, p.send(http.MethodGet, server.url+"/vast?site=probe").status)
	p.expectProbes("check", true, "waiting", "waiting")
	server.stop()

	planned := p.must("backfill", "--dry-run", "--format", "csv", "--from", time.Now().AddDate(0, 0, -2).Format(time.DateOnly))
	assert.NotRegexp(t, "reduce|rollup", planned, "no hour or day is opened again")
	p.configure("probe: {late_after: 1ms}")
	p.expectProbes("check", false, "late", "late")
	p.backfill()
	p.expectProbes("check", true, "counted", "counted")
	assert.Equal(t, []string{"1,1,1,1,1", "1,1,1,1,1"}, p.selects("SELECT * EXCLUDE (transaction_id, request_time) FROM probes"))
	assert.Equal(t, before, p.customersView())

	p.configure("probe: {urls: [" + server.url + "]}") // which has stopped
	p.expectProbes("send", false, "failed")
	assert.Contains(t, p.fails("status"), "probe-failed")
}

func TestALostProbeFailsNoBackfill(t *testing.T) {
	p := newPublisherWith(t, "probe: {late_after: 1ms}")
	p.publish(oneLine())
	server := p.servePosted()
	p.expectProbes("send", true, "waiting")
	server.stop()
	require.NoError(t, os.RemoveAll(filepath.Join(p.home.Store(), "probes", "logs")))
	p.backfill()
	p.expectProbes("check", false, "late")
}

// dieInJune serves an ad in June 2026 from a server whose folder is then lost
// with its log. It returns the server's name.
func (p publisher) dieInJune() string {
	listener, err := new(net.ListenConfig).Listen(p.Context(), "tcp", "127.0.0.1:0")
	require.NoError(p, err)
	own, shared := config.Default(config.Home(p.TempDir())), filepath.Join(p.TempDir(), "store")
	require.NoError(p, os.Symlink(p.home.Store(), shared))
	server := adserve.Server{
		Config: own, Store: store.Folder(shared), Log: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return time.Date(2026, time.June, 30, 12, 0, 0, 0, time.UTC) },
	}
	ctx, stop := context.WithCancel(p.Context())
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(ctx, listener) }()
	p.get(p.oneAd(p.ready(adServer{T: p.T, url: fmt.Sprint("http://", listener.Addr())}).url + adTag).Impression)
	var accounts []fleet.Account
	p.until(func() bool { accounts, _ = fleet.NewAccounts(server.Store).All(ctx); return len(accounts) > 0 })
	require.NoError(p, os.Remove(shared))
	stop()
	require.NoError(p, <-ended)
	require.NoError(p, os.RemoveAll(filepath.Join(p.home.Store(), "fleet", "health"))) // as after a day
	return accounts[0].Server.Server()
}

func TestAMonthDoesNotCloseOverADeadServersLogs(t *testing.T) {
	p := newPublisher(t)
	p.publish(oneLine())
	name := p.dieInJune()

	assert.Contains(t, p.fails("statement", "close", "--month", "2026-06"), "sprocket rollout forget "+name)
	assert.Contains(t, p.fails("status"), "logs-stranded")
	p.must("statement", "close", "--month", "2026-05")
	assert.Contains(t, p.fails("rollout", "forget", "nobody@nowhere"), "there is no server")
	p.must("rollout", "forget", name)
	p.must("statement", "close", "--month", "2026-06")
}

func TestARestartClosesAKilledServersAccount(t *testing.T) {
	p := newPublisher(t)
	p.publish(oneLine())
	accounts := fleet.NewAccounts(store.Folder(p.home.Store()))
	holding := func() int {
		runs, err := accounts.Holding(p.Context(), time.Now().Add(time.Hour))
		require.NoError(t, err)
		return len(runs)
	}
	server := p.serve()
	p.get(p.oneAd(server.url + adTag).Impression)
	p.until(func() bool { return holding() == 1 })
	server.kill()

	p.serve().stop()
	assert.Zero(t, holding(), "nothing keeps a month from closing")
	p.must("run", "monitor")
	left, err := accounts.All(p.Context())
	require.NoError(t, err)
	assert.Empty(t, left, "the journal has all that both runs wrote")
}
