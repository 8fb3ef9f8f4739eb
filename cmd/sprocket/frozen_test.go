package main

import (
	"archive/zip"
	"encoding/csv"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const frozenFolder = "testdata/frozen"

// frozenHomes returns the specimens of this release and of all before it, by name.
func frozenHomes(t *testing.T) map[string]fs.FS {
	paths, err := filepath.Glob(filepath.Join(frozenFolder, "*.zip"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	homes := map[string]fs.FS{}
	for _, path := range paths {
		archive, err := zip.OpenReader(path)
		require.NoError(t, err)
		t.Cleanup(func() { _ = archive.Close() })
		homes[filepath.Base(path)] = archive
	}
	return homes
}

// Nothing here may depend on today's date.
func TestFrozenHomesOpen(t *testing.T) {
	t.Parallel()
	for name, frozen := range frozenHomes(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := thaw(t, frozen)
			var then record
			require.NoError(t, json.Unmarshal([]byte(s.read("record.json")), &then))
			s.checkAnswers(then)
			assert.Contains(t, s.must("backfill", "--dag", "mine", "--from", "2026-06-01", "--to", "2026-06-01"), "Ran 0 tasks")
			assert.NotContains(t, s.must(append(specimenDates, "--force")...), "Ran 0 tasks")
			s.checkAnswers(then)
			s.checkServing(then)

			restored := specimenIn(t, t.TempDir())
			restored.must("restore", "--from", filepath.Join(s.root, "backup"))
			restored.write("beacon.txt", s.read("beacon.txt"))
			restored.checkAnswers(then)
			restored.checkServing(then)
		})
	}
}

func (s specimen) parseCSV(text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(s, err)
	require.NotEmpty(s, rows)
	return rows
}

// checkAnswers lets an answer have gained columns.
func (s specimen) checkAnswers(then record) {
	for _, answer := range then.Answers {
		want, got := s.parseCSV(answer.CSV), s.parseCSV(s.must(answer.Args...))
		header := got[0]
		for i, row := range got {
			got[i] = nil
			for _, name := range want[0] {
				require.Contains(s, header, name)
				got[i] = append(got[i], row[slices.Index(header, name)])
			}
		}
		assert.ElementsMatch(s, want, got, "%.80v", answer.Args)
	}
}

// checkServing pushes nothing, so the snapshot is the frozen one.
func (s specimen) checkServing(then record) {
	server := s.serve()
	s.oneAd(server.url + specimenTag + "AU")
	s.get(server.url + s.read("beacon.txt"))
	server.stop()

	day := func(days int) string { return then.Made.AddDate(0, 0, days).Format(time.DateOnly) }
	s.must("backfill", "--from", day(-1), "--to", day(1))
	// One ad was shipped then, and two were in the spool. Unless it comes within hours, the last one's beacon has expired.
	assert.Equal(s, []string{"3,3"}, s.selects(`SELECT count(*), sum(impression::INT) + (SELECT sum(expired) FROM ledger WHERE hour >= '`+day(-1)+`')
		FROM served_ads WHERE request_time >= '`+day(-1)+`' AND country = '`+specimenCountry+`'`))
}
