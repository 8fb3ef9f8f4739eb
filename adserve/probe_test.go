package adserve

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/formats/adlog"
	"example.com/sprocket/formats/fleet"
	"example.com/sprocket/formats/journal"
	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/formats/token"
)

func TestOnlyAFreshPassGetsTheProbesAd(t *testing.T) {
	s := newSite(t)
	live, err := snapshot.Live(t.Context(), s.files)
	require.NoError(t, err)
	served, err := live.Base.Open(t.Context(), s.files, t.TempDir())
	require.NoError(t, err)
	defer served.Release()
	strangers, err := token.NewKeyring(token.Keys{token.NewKey(1, 0)})
	require.NoError(t, err)
	pass := func(ring *token.Keyring, age time.Duration) string {
		return token.Pass{Transaction: uuid.New(), Time: adlog.Millis(time.Now().Add(-age).UnixMilli())}.Seal(ring)
	}

	got := s.get("/probe", "Authorization: Bearer "+pass(served.Keys, 0))
	beacon := pathIn(t, got.body, "/event/impression/")
	assert.Equal(t, http.StatusNoContent, s.get(beacon).status)
	for _, refused := range []string{"x", pass(strangers, 0), pass(served.Keys, time.Hour), strings.TrimPrefix(beacon, "/event/impression/")} {
		assert.Equal(t, http.StatusForbidden, s.get("/probe", "Authorization: Bearer "+refused).status)
	}

	assert.Empty(t, s.logged(ad.Impression))
	var records int64
	for arrival, err := range journal.Entries(t.Context(), s.files, 0) {
		require.NoError(t, err)
		assert.Empty(t, arrival.Source.Files, "pacing has nothing to count")
		for _, segment := range arrival.Probes {
			records += segment.Records
		}
	}
	assert.EqualValues(t, 3, records)
	accounts, err := fleet.NewAccounts(s.files).All(t.Context())
	require.NoError(t, err)
	require.Len(t, accounts, 1)
	assert.Equal(t, []any{int64(2), int64(2), true}, []any{accounts[0].Written, accounts[0].Shipped, accounts[0].Closed})
}
