package main

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/adserve/decision"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

// replayed returns the first columns of a replay's rows, and whether it blames the binary.
func (p publisher) replayed(columns int, args ...string) (rows []string, blamed bool) {
	p.Helper()
	text, err := p.command(append([]string{"replay", "--format", "csv"}, args...)...).Output()
	require.NotEmpty(p, text, "%v", err)
	for _, row := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		rows = append(rows, strings.Join(strings.Split(row, ",")[:columns], ","))
	}
	return rows, err != nil
}

func (p publisher) serveRequests(count int, query string) {
	server := p.serve()
	for i := range count {
		p.ads(fmt.Sprint(server.url, adTag, query, "&viewer=", i%7))
	}
	server.stop()
}

func TestAReplayBlamesNeitherLuckNorPacingNorTheCatalogOnTheBinary(t *testing.T) {
	p := newPublisher(t)
	p.publish(rows{}.
		book(1, cells{"priority": "sponsorship", "goal": 30}, nil, nil).
		book(2, cells{"priority": "guaranteed", "goal": 5, "pacing": "asap"}, nil, nil).
		book(3, cells{"price": 30, "frequency_cap": "1/day"}, nil, nil).
		book(4, nil, nil, nil).book(5, nil, nil, nil).book(6, nil, nil, nil).
		book(7, cells{"price": 1}, nil, nil))
	assert.Contains(t, p.fails("replay"), "no logged requests")
	p.serveRequests(100, "&max_ads=2")
	rows, blamed := p.replayed(3)
	assert.Empty(t, rows)
	assert.False(t, blamed)

	p.publish(oneLineAs(7, cells{"priority": "sponsorship", "price": 1}))
	rows, blamed = p.replayed(3, "--limit", "40")
	assert.Equal(t, []string{"catalog,other line,40"}, rows)
	assert.False(t, blamed)
	assert.Contains(t, p.fails("replay", "--to", "2026-06-01"), "no logged requests")
}

func TestSpacesAroundKeysMakeNoDifference(t *testing.T) {
	p := newPublisher(t)
	p.publish(rows{}.book(1, cells{"targeting": "region = WA", "price": 30}, nil, nil).book(2, nil, nil, nil))
	p.serveRequests(1, "+&region=WA%0A")
	rows, blamed := p.replayed(3)
	assert.Empty(t, rows)
	assert.False(t, blamed)
}

func oneLineAs(id int, line cells) rows { return rows{}.book(id, line, nil, nil) }

func TestAReplayCatchesAChangedDecision(t *testing.T) {
	p := newPublisher(t)
	p.publish(rows{}.book(1, cells{"price": 5}, nil, nil).book(2, nil, nil, nil))

	// The earlier binary ranks lines the other way up.
	ctx, files := t.Context(), store.Folder(p.home.Store())
	source, err := catalog.Open(ctx, sqldb.Source{File: p.home.Catalog()})
	require.NoError(t, err)
	defer source.Close()
	builder := snapshot.NewBuilder(t.TempDir(), func(b snapshot.Booking) uint64 { return ^decision.Rank(b) })
	defer builder.Close()
	require.NoError(t, source.Compile(ctx, builder, snapshot.Position{}))
	base, err := builder.Store(ctx, files)
	require.NoError(t, err)
	live, err := snapshot.Live(ctx, files)
	require.NoError(t, err)
	_, err = snapshot.Publish(ctx, files, live, snapshot.Release{Base: base})
	require.NoError(t, err)
	p.serveRequests(10, "")
	p.publish(oneLineAs(3, cells{"price": 1})) // an edit that explains nothing

	rows, blamed := p.replayed(6, "--by", "line")
	assert.Equal(t, []string{"binary,other line,10,1,10,0", "binary,other line,10,2,0,10"}, rows)
	assert.True(t, blamed)
}

func TestAReplayMigratesNothing(t *testing.T) {
	p := newPublisher(t)
	p.publish(oneLine())
	p.serveRequests(1, "")
	// age makes a database look as an earlier release left it, and returns a look at whether it still does.
	age := func(file, schema string) (unmigrated func() bool) {
		db, err := sql.Open("sqlite", file)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, db.Close()) })
		_, err = db.ExecContext(t.Context(), "DELETE FROM "+schema+"_migrations WHERE version_id > 0")
		require.NoError(t, err)
		return func() (is bool) {
			require.NoError(t, db.QueryRowContext(t.Context(), "SELECT max(version_id) = 0 FROM "+schema+"_migrations").Scan(&is))
			return is
		}
	}
	stateUnmigrated := age(p.home.State(), "arrivals")
	p.must("replay")
	assert.True(t, stateUnmigrated())
	catalogUnmigrated := age(p.home.Catalog(), "catalog")
	assert.Contains(t, p.fails("replay"), "restore a backup")
	assert.True(t, catalogUnmigrated())
}
