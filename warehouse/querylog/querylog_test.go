package querylog_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/warehouse/querylog"
)

func open(t *testing.T, dsn string) (config.Config, *querylog.Book) {
	settings := config.Default(config.Home(t.TempDir()))
	settings.State.MySQL = dsn
	book, err := querylog.Open(t.Context(), settings)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, book.Close()) })
	return settings, book
}

func onEach(t *testing.T, test func(*testing.T, config.Config, *querylog.Book)) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		settings, book := open(t, source.DSN)
		test(t, settings, book)
	})
}

func sqlOf(text string) querylog.Query { return querylog.Query{Kind: querylog.SQL, Text: text} }

// latest waits for some entries, and returns them oldest first.
func latest(t *testing.T, book *querylog.Book, n int) (entries []querylog.Entry) {
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		found, err := book.Latest(t.Context(), n+1)
		require.NoError(c, err)
		require.Len(c, found, n)
		entries = found
	}, time.Minute, 5*time.Millisecond)
	slices.Reverse(entries)
	return entries
}

func texts(entries []querylog.Entry) (all []string) {
	for _, e := range entries {
		all = append(all, e.Text)
	}
	return all
}

func TestQueriesAreLoggedWithTheirSourceAndOutcome(t *testing.T) {
	onEach(t, func(t *testing.T, settings config.Config, book *querylog.Book) {
		log := querylog.New(settings)
		left, leave := context.WithCancel(querylog.From(t.Context(), querylog.Console))
		leave()
		log.Start(querylog.From(t.Context(), querylog.Replay), sqlOf("replayed")).Finish(1, nil)
		log.Start(t.Context(), sqlOf("SELECT 'é'")).Finish(7, nil)
		log.Start(querylog.From(t.Context(), querylog.API), sqlOf("bad")).Finish(0, errors.New("no"))
		log.Start(left, sqlOf("long")).Finish(0, left.Err())
		log.Close()

		var got []string
		for _, e := range latest(t, book, 3) {
			assert.Positive(t, e.Took)
			got = append(got, fmt.Sprint(e.Text, " ", e.Source, " ", e.Outcome, " ", e.Rows))
		}
		assert.ElementsMatch(t, []string{"SELECT 'é' command ok 7", "bad api failed 0", "long console cancelled 0"}, got)
	})
}

func TestNoQueryWaitsForALogThatCannotBeWritten(t *testing.T) {
	flood := func(log *querylog.Log) {
		for range 5000 {
			log.Start(t.Context(), sqlOf("SELECT 1")).Finish(1, nil)
		}
	}
	missing := querylog.New(config.Default(config.Home(filepath.Join(t.TempDir(), "missing"))))
	flood(missing)
	missing.Close()

	settings, book := open(t, "")
	other, err := sqldb.Connect(sqldb.Source{File: settings.Home.State()})
	require.NoError(t, err)
	defer other.Close()
	locked := querylog.New(settings)
	require.NoError(t, other.Write(t.Context(), func(*sql.Tx) error {
		flood(locked)
		return nil
	}))
	locked.Close()
	kept, err := book.Latest(t.Context(), 5000)
	require.NoError(t, err)
	assert.Less(t, len(kept), 1000, "what waits is bounded")
}

func TestNothingThatMayNameAViewerIsKept(t *testing.T) {
	settings, book := open(t, "")
	const reach = "SELECT count(DISTINCT viewer_hash) FROM served_ads WHERE utc_date = '2026-06-01' AND owner_id = 12"
	cases := map[string]string{
		reach: reach,
		"FROM delivery WHERE country = 'US' -- mine":              "FROM delivery WHERE country = 'US' -- mine",
		"FROM served_ads WHERE VIEWER_HASH LIKE '9f3c%'":          "FROM served_ads WHERE VIEWER_HASH LIKE …",
		"FROM served_ads s WHERE s::TEXT ~ '.*009F3C02AB77D1E4'":  "FROM served_ads s WHERE s::TEXT ~ '.*…'",
		"SELECT 11474048201231234567":                             "SELECT …",
		"SELECT viewer_hash -- it's ann\nFROM t WHERE a = 'o''b'": "SELECT viewer_hash …\nFROM t WHERE a = ……",
		`SELECT viewer_hash, E'\'ann'`:                            "SELECT viewer_hash, …",
		"SELECT viewer_hash, $x$ann$x$":                           "SELECT viewer_hash, …",
		"SELECT viewer_hash /* /* */ ann */":                      "SELECT viewer_hash …",
		"SELECT " + strings.Repeat("é", 5000):                     "SELECT " + strings.Repeat("é", 4092) + "…",
	}
	log := querylog.New(settings)
	want := map[string]bool{"(a query about viewers)": true}
	log.Start(t.Context(), sqlOf("FROM served_ads WHERE viewer_id = ann")).Finish(0, errors.New("no column ann"))
	for text, kept := range cases {
		log.Start(t.Context(), sqlOf(text)).Finish(0, nil)
		want[kept] = kept != text
	}
	log.Close()
	got := map[string]bool{}
	for _, e := range latest(t, book, len(cases)+1) {
		got[e.Text] = e.Redacted
	}
	assert.Equal(t, want, got)

	require.NoError(t, book.SetBenchmark(t.Context(), []querylog.Result{{Plan: "viewer_hash>=11474048201231234567"}}))
	results, err := book.Benchmark(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "viewer_hash>=…", results[0].Plan)
}

func TestErasingRemovesATextHoweverItWasSpelled(t *testing.T) {
	onEach(t, func(t *testing.T, settings config.Config, book *querylog.Book) {
		for _, text := range []string{"SELECT 'o''neil&<1>'", "where=video_key%3Do%27neil%26%3C1%3E", "SELECT 'other'"} {
			require.NoError(t, book.Add(t.Context(), querylog.Entry{Query: sqlOf(text), At: time.Now()}))
		}
		require.NoError(t, book.SetBenchmark(t.Context(), []querylog.Result{{Query: sqlOf("SELECT 1 -- o'neil&<1>")}, {Name: "by day"}}))
		require.NoError(t, book.Erase(t.Context(), "absent", "o'neil&<1>"))

		assert.Equal(t, []string{"SELECT 'other'"}, texts(latest(t, book, 1)))
		results, err := book.Benchmark(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []querylog.Result{{Name: "by day"}}, results)
		if settings.State.MySQL == "" {
			require.NoError(t, book.Close())
			file, err := os.ReadFile(settings.Home.State())
			require.NoError(t, err)
			assert.NotContains(t, string(file), "neil")
		}
	})
}

func TestTheLogIsBoundedAndKeepsItsSlowest(t *testing.T) {
	onEach(t, func(t *testing.T, _ config.Config, book *querylog.Book) {
		now := time.Now()
		entry := func(text string, ago, took time.Duration) querylog.Entry {
			return querylog.Entry{Query: sqlOf(text), At: now.Add(-ago), Took: took}
		}
		entries := []querylog.Entry{
			entry("too old", 31*24*time.Hour, time.Hour), entry("quick", 48*time.Hour, time.Microsecond),
			entry("slow", 48*time.Hour, time.Minute), entry("slow", 47*time.Hour, time.Second), entry("today", time.Hour, time.Second/2),
		}
		require.NoError(t, book.Add(t.Context(), entries...))
		require.NoError(t, book.Trim(t.Context(), now))
		assert.ElementsMatch(t, []string{"quick", "slow", "slow", "today"}, texts(latest(t, book, 4)))

		entries = nil
		for i := range 12_000 {
			entries = append(entries, entry("flood", time.Duration(i)*time.Millisecond, time.Millisecond))
		}
		require.NoError(t, book.Add(t.Context(), entries...))
		require.NoError(t, book.Trim(t.Context(), now))
		latest(t, book, 10_003)

		slowest, err := book.Slowest(t.Context(), time.Time{}, now, 10)
		require.NoError(t, err)
		assert.Equal(t, []string{"slow", "today", "flood"}, texts(slowest))
		assert.Equal(t, time.Minute, slowest[0].Took)
		slowest, err = book.Slowest(t.Context(), now.Add(-24*time.Hour), now, 1)
		require.NoError(t, err)
		assert.Equal(t, []string{"today"}, texts(slowest))
	})
}
