package overview_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/console/access"
	"example.com/sprocket/fixtures/consoletest"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/jobs/monitor"
)

func TestNetworksSeeOnlyWhatIsPublicOfAlerts(t *testing.T) {
	site := consoletest.Catalogued(t)
	now := time.Now()
	_, err := rollout.Update(t.Context(), site.Store, func(r rollout.Rollout, _ snapshot.Release) (rollout.Rollout, error) {
		r.Held, r.Rejected = true, rollout.Rejection{At: now, Reason: "<b>Rival's line</b> panics"}
		return r, nil
	})
	require.NoError(t, err)
	// As the monitor DAG leaves it.
	lines := monitor.Check{Name: "lines", Find: func(context.Context, time.Time) ([]monitor.Finding, error) {
		return []monitor.Finding{{Kind: "lines-at-risk", Subject: "2", Priority: monitor.P3, Message: "Rival is behind."}}, nil
	}}
	_, err = site.Pipeline.Monitor.Round(t.Context(), []monitor.Check{lines})
	require.NoError(t, err)
	_, err = site.Pipeline.Monitor.Silence(t.Context(), monitor.Silence{Of: "lines-at-risk", Until: now.Add(time.Hour)})
	require.NoError(t, err)

	page := site.As(access.Operator, 0).Get("/").Body
	assert.Contains(t, page, "P2: Ad servers rejected revision")
	assert.Contains(t, page, "&lt;b&gt;Rival")
	assert.Contains(t, page, "P3: Rival is behind. Silenced until")

	user := site.As(access.Trafficker, 1)
	assert.NotContains(t, user.Get("/").Body, "Rival")
	var answer struct{ Alerts []map[string]any }
	user.JSON("/api/", &answer)
	assert.Equal(t, []map[string]any{{
		"kind": "rollout-rejected", "priority": 2.0,
		"text": "Ad servers are rolled back to an earlier catalog. Pauses and removals reach them, but other changes wait.",
	}}, answer.Alerts)
}
