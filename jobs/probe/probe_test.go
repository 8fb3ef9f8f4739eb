package probe

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/rollout"
	"example.com/sprocket/formats/token"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/jobs/monitor"
)

func TestOnlyAnAddressThatLeadsToItsServerIsCalled(t *testing.T) {
	for _, c := range []struct{ server, posted, want string }{
		{"a@here~1", "127.0.0.1:81", "127.0.0.1:81"},
		{"a@here~1", "[::]:81", "127.0.0.1:81"},
		{"a@there~1", "192.0.2.7:81", "192.0.2.7:81"},
		{"a@there~1", "0.0.0.0:81", "there:81"},
		{"a@there~1", "127.0.0.1:81", ""},
		{"a@there~1", "[::1]:81", ""},
		{"a@here~1", "", ""},
	} {
		address, ok := addressOf(rollout.Server{ID: fleet.ID(c.server), Health: rollout.Health{Address: c.posted}}, "here")
		if assert.Equal(t, c.want != "", ok, c); ok {
			assert.Equal(t, c.want, address)
		}
	}
}

func keysOf(findings []monitor.Finding) (keys []string) {
	for _, f := range findings {
		keys = append(keys, f.Priority.String()+" "+f.Key())
	}
	return keys
}

func TestWhatTheTableSaysOfProbes(t *testing.T) {
	var h History
	for _, name := range []string{"whole", "partial", "twice", "absent"} {
		h.Probes = append(h.Probes, Probe{Transaction: name, Target: name, State: Late})
	}
	h.judge(map[string]row{"whole": {1, 1, 1, 1, 1}, "partial": {1, 1, 1, 0, 1}, "twice": {1, 1, 2, 1, 1}})
	assert.ElementsMatch(t, []string{"P2 probe-late/partial", "P1 probe-miscounted/twice", "P2 probe-late/absent"}, keysOf(h.Findings()))
}

// The server here gives beacons on another host, which must not be called.
func TestTheTaskProbesInTurnAndRetriesAFailure(t *testing.T) {
	var broken atomic.Bool
	var calls atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was called") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1); {
		case broken.Load():
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case r.URL.Path != "/probe":
			w.WriteHeader(http.StatusNoContent)
		default:
			for _, event := range beacons {
				_, _ = w.Write([]byte("<![CDATA[" + elsewhere.URL + "/event/" + event.String() + "/x]]>"))
			}
		}
	}))
	defer server.Close()
	job := Job{
		Settings: config.Default("").Probe, Files: store.Folder(t.TempDir()),
		Keys: func(context.Context) (token.Keys, error) { return token.Keys{token.NewKey(1, 0)}, nil },
	}
	job.Settings.URLs = []config.BaseURL{config.BaseURL(server.URL)}
	start := time.Now()
	run := func(after time.Duration, wantCalls int64, wantFindings ...string) {
		t.Helper()
		require.NoError(t, job.Run(t.Context(), start.Add(after)))
		h, err := Read(t.Context(), job.Files)
		require.NoError(t, err)
		assert.Equal(t, wantCalls, calls.Swap(0))
		assert.ElementsMatch(t, wantFindings, keysOf(h.Findings()))
	}
	run(0, 5)
	run(time.Minute, 0)
	broken.Store(true)
	run(10*time.Minute, 1, "P2 probe-failed/"+server.URL)
	broken.Store(false)
	run(11*time.Minute, 5)
	run(3*time.Hour, 5, "P2 probe-late/"+server.URL)
	job.Settings.Every = 0
	run(28*time.Hour, 0)
}
