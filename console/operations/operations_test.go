package operations_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/console/access"
	"example.com/sprocket/fixtures/consoletest"
)

const billing = `
schedule: "0 0 * * *"
tasks:
  extract: {shell: echo extracted}
  send:
    needs: [extract]
    shell: echo "<b>sending"; test -e mended
`

func TestAnOperatorFollowsAFailedBackfillToItsLogAndRetries(t *testing.T) {
	site := consoletest.Catalogued(t)
	c, folder := site.As(access.Operator, 0), site.Config.Home.DAGs()
	require.NoError(t, os.Mkdir(folder, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "billing.yaml"), []byte(billing), 0o600)) // after the console has started

	const dates, path = "from=2026-06-01&to=2026-06-01", "/dags/billing/runs/2026-06-01T00:00:00Z"
	var run struct {
		Status   string
		Attempts []struct{ ID, Task, Reason string }
	}
	await := func(status string) {
		for start := time.Now(); run.Status != status; time.Sleep(10 * time.Millisecond) {
			require.Less(t, time.Since(start), time.Minute, "it is still %q", run.Status)
			c.JSON("/api"+path, &run)
		}
	}
	assert.Regexp(t, "billing.extract.*billing.send", c.Post("/api/dags/billing/dry-run", dates).Body)
	require.Equal(t, http.StatusOK, c.Post("/api/dags/billing/backfill", dates).Status)
	await("failed")

	assert.Contains(t, c.Get("/").Body, path, "the overview leads to it")
	assert.NotContains(t, site.As(access.Trafficker, 1).Get("/").Body, "billing")
	assert.Regexp(t, `square good" href="`+path+`" title="extract(?s:.*)square bad" href="`+path+`" title="send`, c.Get("/dags/billing?before=2026-06-05T00:00:00Z").Body)
	require.Len(t, run.Attempts, 2)
	assert.Contains(t, c.Get(path).Body, `<rect class="bad"`, "the timeline")
	assert.Contains(t, c.Get(path+"/attempts/"+run.Attempts[1].ID).Body, "&lt;b&gt;sending")

	require.NoError(t, os.WriteFile(filepath.Join(folder, "mended"), nil, 0o600))
	assert.Equal(t, path, c.Post(path+"/retry", "").Header.Get("Location"))
	await("success")
	require.Len(t, run.Attempts, 3, "only what had failed")
	assert.Equal(t, "send", run.Attempts[2].Task)
	assert.NotEmpty(t, run.Attempts[2].Reason)
	assert.NotContains(t, c.Get("/").Body, path)
}

func TestABackfillOfTheWarehouseListsItsHoursAsRuns(t *testing.T) {
	c := consoletest.Example(t).As(access.Operator, 0)
	const dates = "from=2026-05-31&to=2026-06-03&force=true"
	assert.Contains(t, c.Post("/api/dags/warehouse/dry-run", dates).Body, "warehouse.rollup")
	require.Equal(t, http.StatusOK, c.Post("/api/dags/warehouse/backfill", dates).Status)

	const recorded = `"status":"success","reason":"backfill"`
	for start := time.Now(); !strings.Contains(c.Get("/api/dags/warehouse?before=2026-06-02T12:00:00Z").Body, recorded); time.Sleep(50 * time.Millisecond) {
		require.Less(t, time.Since(start), time.Minute, "no run is listed")
	}
}
