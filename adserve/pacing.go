package adserve

import (
	"math/rand/v2"
	"path/filepath"

	"example.com/sprocket/adserve/feedback"
	"example.com/sprocket/formats/fleet"
)

// feedback returns the loop that paces a handler's lines.
func (s Server) feedback(own folder, id fleet.ID, h *handler) *feedback.Loop {
	loop := feedback.New(feedback.Config{
		Store: s.Store, CheckStore: s.checkStore, ID: id, Acquire: h.snapshots.Acquire,
		LogFolder: own.log(), Checkpoint: filepath.Join(own.path, countsFile),
		Every: s.Config.Serve.FeedbackEvery, ExpireAfter: s.Config.Warehouse.ExpireAfter, Now: s.clock(), Log: s.Log, Seed: rand.Uint64(),
	})
	h.snapshots.PrepareWith(loop.Prepare)
	h.metrics.newFlag("sprocket_feedback_up", func() bool { return !loop.CutOff() })
	return loop
}
