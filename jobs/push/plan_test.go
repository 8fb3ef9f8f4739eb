package push

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/snapshot"
	"example.com/sprocket/internal/store"
	"example.com/sprocket/warehouse/catalog"
)

func TestPushesCarryTheLatestPlan(t *testing.T) {
	h := newHome(t, sqlite(t))
	h.full()
	assert.Empty(t, h.served().Plan())

	plan := snapshot.Plan{{PlannedLine: snapshot.PlannedLine{Promise: snapshot.Promise{ID: 1, Goal: 9}, Weight: 2}, Left: []float32{9, 4, 0}}}
	require.NoError(t, snapshot.PublishPlan(t.Context(), h.Files, plan))
	assert.True(t, h.quick().Published, "though the catalog is the same")
	assert.Equal(t, plan, h.served().Plan())
	require.NoError(t, snapshot.PublishPlan(t.Context(), h.Files, plan))
	assert.False(t, h.quick().Published)

	h.addVideo(101)
	assert.Zero(t, h.full().Release.Overlay)
	assert.Equal(t, plan, h.served().Plan())

	require.NoError(t, store.Put(t.Context(), h.Files, store.Private+"/plans/0000000002.json", []byte("damaged")))
	h.addVideo(102)
	h.quick()
	assert.True(t, h.hasVideo(102))
	assert.Empty(t, h.served().Plan())
}

func TestAnOverlayRepeatsNeitherZonesNorPlan(t *testing.T) {
	h := newHome(t, sqlite(t))
	const many = 1000
	networks, plan := "id,name,timezone\n", make(snapshot.Plan, many)
	for i := range plan {
		networks += fmt.Sprintf("%d,N,Asia/Tokyo\n", 100+i)
		plan[i].ID, plan[i].Left = int64(1+i), []float32{9, 0}
	}
	overlaySize := func(video int) int64 {
		h.full()
		h.addVideo(video)
		return h.quick().Release.Overlay.Size
	}
	small := overlaySize(101)
	require.NoError(t, h.tryImport(catalog.Networks, networks))
	h.full()
	require.NoError(t, snapshot.PublishPlan(t.Context(), h.Files, plan))
	assert.Less(t, overlaySize(102), small+many, "bytes")

	require.NoError(t, h.tryImport(catalog.Networks, "id,name,timezone\n100,N,Asia/Dubai\n99,N,Asia/Dhaka\n"))
	require.NotZero(t, h.quick().Release.Overlay)
	served := h.served()
	assert.Equal(t, plan, served.Plan())
	for network, zone := range map[int64]string{99: "Asia/Dhaka", 100: "Asia/Dubai", 101: "Asia/Tokyo"} {
		assert.Equal(t, zone, served.Zone(network).String())
	}
}
