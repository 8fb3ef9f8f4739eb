package state

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/mariadb"
	"example.com/sprocket/internal/sqldb"
	"example.com/sprocket/scheduler/internal/agenda"
)

func TestFailedAndOverdueRunsAreFoundByIndex(t *testing.T) {
	mariadb.Each(t, func(t *testing.T, source sqldb.Source) {
		s, err := Open(t.Context(), source, t.TempDir(), time.Minute)
		require.NoError(t, err)
		defer s.Close()
		runs := []agenda.Run{
			{Status: agenda.Failed}, {Status: agenda.Failed}, {Status: agenda.Success, Late: true, Asked: agenda.Restatement},
			{Asked: agenda.Scheduled, Deadline: 101}, {Asked: agenda.Scheduled, Deadline: 100}, {Asked: agenda.Scheduled, Late: true},
		}
		require.NoError(t, s.Update(t.Context(), func(tx *Tx) {
			for i := range runs {
				runs[i].Key = agenda.Key{DAG: "d", Start: int64(i), End: int64(i + 1)}
				tx.EditRun(runs[i].Key, func(r *agenda.Run) { *r = runs[i] })
			}
		}))
		failed, err := s.LastEnded(t.Context(), "d", agenda.Failed)
		require.NoError(t, err)
		assert.Equal(t, runs[1:2], failed)
		overdue, err := s.FirstOverdue(t.Context(), "d", 100)
		require.NoError(t, err)
		assert.Equal(t, runs[4:5], overdue)

		due, err := s.Due(t.Context(), "d", 0, 2)
		require.NoError(t, err)
		assert.Equal(t, []agenda.Run{runs[2], runs[3], runs[5]}, due, "the two oldest, and the newest")
		for status, want := range map[agenda.Status][]int64{"": {5, 4, 3, 2, 1, 0}, agenda.Failed: {1, 0}, Queued: {5, 4, 3, 2}} {
			var starts []int64
			require.NoError(t, s.Runs(t.Context(), "d", 100, status, func(r agenda.Run) bool {
				starts = append(starts, r.Start)
				return true
			}))
			assert.Equal(t, want, starts, status)
		}

		if s.db.MySQL() {
			return
		}
		for query, index := range map[string]string{lastEnded: "(status=? AND dag=?)", firstOverdue: "(queued=? AND dag=?)", selectDue(oldestFirst): "(queued=? AND dag=?)"} {
			plan, err := sqldb.All(t.Context(), s.reads, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
				"EXPLAIN QUERY PLAN "+strings.ReplaceAll(query, "?", "'1'"))
			require.NoError(t, err)
			assert.Contains(t, strings.Join(plan, "\n"), index)
			assert.Contains(t, strings.Join(plan, "\n"), "PRIMARY KEY (dag=? AND interval_start=? AND interval_end=?)")
		}
	})
}
