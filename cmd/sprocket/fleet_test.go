package main

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/drill"
	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/fixtures/memcached"
	"example.com/sprocket/fixtures/nginx"
)

func TestKillingEachPartInTurnAtPeakLoadLosesNothing(t *testing.T) {
	nginx.Need(t)
	mariadb.Need(t)
	memcached.Start(t).Kill() // for it to be installed, or the test skipped
	t.Parallel()
	// The spell is shorter than nginx's fail_timeout, so it may take all servers for dead at once.
	report, err := drill.Drill{Sprocket: "sprocket", Dir: t.TempDir(), Spell: drill.Rate / 3, Patient: true}.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, report.Phases, 6)
	for _, phase := range report.Phases {
		assert.Equal(t, phase.Ads.Sent, phase.Ads.Valid, "%+v", phase)
		assert.Equal(t, phase.Beacons.Sent, phase.Beacons.Valid, "%+v", phase)
	}
	for _, phase := range report.Phases[:3] {
		assert.Greater(t, phase.Filled, phase.Ads.Sent*9/10, "ads need neither the cache nor the database: %+v", phase)
	}
	assert.True(t, report.Exact(), "%+v", report.Audit)
}

// lineServed gives the line that answers, or 0. Each call is traffic to replay.
func (p publisher) lineServed(s adServer) int {
	for _, ad := range p.ads(s.url + adTag) {
		return ad.Line
	}
	return 0
}

func (p publisher) untilServing(s adServer, line int) {
	p.Helper()
	p.until(func() bool { return p.lineServed(s) == line })
}

// standings gives the revision and state of each row of the rollout's status.
func (p publisher) standings() (rows []string) {
	for _, row := range strings.Split(strings.TrimSpace(p.must("rollout", "status", "--format", "csv")), "\n")[1:] {
		rows = append(rows, strings.Join(strings.Split(row, ",")[:2], " "))
	}
	return rows
}

func TestARollbackUndoesAChangeButNotAPause(t *testing.T) {
	p := newPublisher(t)
	p.publish(oneLine().book(2, cells{"price": 10}, nil, nil))
	server := p.serve()
	assert.ErrorContains(t, p.command("rollout", "back").Run(), "exit status 1")
	p.add(rows{}.book(3, cells{"price": 30}, nil, nil))
	p.untilServing(server, 3)
	p.until(func() bool { return slices.Equal(p.standings(), []string{"4 stable", "3 earlier"}) })

	assert.Contains(t, p.must("rollout", "back"), "back to revision 3")
	p.untilServing(server, 1)
	assert.Contains(t, p.run("catalog", "remove", "line_items", "1"), "rolled back")
	p.untilServing(server, 2)
	assert.Equal(t, []string{"5 held", "3 stable"}, p.standings())
	p.until(func() bool { return strings.Contains(p.must("rollout", "servers", "--format", "csv"), ",stable,3,") })

	p.must("rollout", "resume")
	p.untilServing(server, 3)
	server.stop()
	assert.JSONEq(t, "[]", p.must("rollout", "servers", "--format", "json"))
}

func TestALossOfFillThatSomeoneMeantIsNotRolledBack(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(publisher){
		"a pause":     func(p publisher) { p.add(rows{}.book(1, cells{"status": "paused"}, nil, nil)) },
		"an end":      func(p publisher) { p.add(rows{}.book(1, cells{"end": "2026-01-02"}, nil, nil)) },
		"targeting":   func(p publisher) { p.add(rows{}.book(1, cells{"targeting": "country = NZ"}, nil, nil)) },
		"a rendition": func(p publisher) { p.must("catalog", "remove", "renditions", "1") },
		"an owner": func(p publisher) {
			p.add(rows{"networks": {{"id": 2, "name": "Other"}}, "videos": {{"id": 1, "network_id": 2, "key": "pilot", "title": "Pilot"}}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPublisher(t)
			p.publish(oneLine())
			server := p.serve()
			for range 30 {
				require.Equal(t, 1, p.lineServed(server))
			}
			change(p)
			p.until(func() bool { return !slices.Contains([]string{"4 waiting", "4 canary"}, p.standings()[0]) })
			assert.Equal(t, "4 stable", p.standings()[0])
			assert.Zero(t, p.lineServed(server))
		})
	}
}

// A replica that lacks rows gives such a snapshot: whole, and wrong.
func TestASnapshotThatLosesAdsUnaskedIsRejected(t *testing.T) {
	p := newPublisher(t)
	p.publish(oneLine())
	server := p.serve()
	for range 30 {
		require.Equal(t, 1, p.lineServed(server))
	}
	db, err := sql.Open("sqlite", filepath.Join(string(p.home), "catalog.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "DELETE FROM renditions")
	require.NoError(t, err)
	p.publish(rows{"videos": {{"id": 2, "network_id": 1, "key": "second", "title": "Second"}}})

	p.until(func() bool {
		require.Equal(t, 1, p.lineServed(server))
		return p.standings()[0] == "4 rejected"
	})
	assert.Contains(t, p.must("rollout", "status"), "for no reason in the catalog")
}
