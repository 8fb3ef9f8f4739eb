package adserve

import (
	"context"
	"errors"
	"iter"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/internal/store"
)

// hindered asks before it touches a key, and fails with any error.
type hindered struct {
	store.Store
	before func(key string) error
}

func (h hindered) Open(ctx context.Context, key string) (store.File, error) {
	if err := h.before(key); err != nil {
		return nil, err
	}
	return h.Store.Open(ctx, key)
}

func (h hindered) Stat(ctx context.Context, key string) (store.Info, error) {
	if err := h.before(key); err != nil {
		return store.Info{}, err
	}
	return h.Store.Stat(ctx, key)
}

func (h hindered) Create(ctx context.Context, key string) (store.Writer, error) {
	if err := h.before(key); err != nil {
		return nil, err
	}
	return h.Store.Create(ctx, key)
}

func (h hindered) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	if err := h.before(folder); err != nil {
		return func(yield func(store.Info, error) bool) { yield(store.Info{}, err) }
	}
	return h.Store.List(ctx, folder)
}

func TestAServerIsReadyOnceItHasBegunToPace(t *testing.T) {
	t.Parallel()
	answers := make(chan struct{})
	answer := sync.OnceFunc(func() { close(answers) })
	defer answer()
	s := startSite(t, func(s *Server) {
		s.Config.Serve.FeedbackEvery = time.Hour // so the first round waits for the store
		s.Store = hindered{s.Store, func(key string) error {
			if strings.HasPrefix(key, "fleet/settled") {
				<-answers
			}
			return nil
		}}
	})
	require.Eventually(t, func() bool { return s.get(film).status == http.StatusOK }, patience, time.Millisecond)
	waiting := s.get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, waiting.status)
	assert.Contains(t, waiting.body, "reading the fleet's counts")

	answer()
	s.awaitReady()
	assert.Contains(t, s.get(film).body, "<Ad ", "all its lines have goals")
}

func TestAServerBecomesReadyWithoutTheStoreAndTheDatabase(t *testing.T) {
	t.Parallel()
	for name, hangs := range map[string]bool{"down": false, "hung": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var earlier Server // which leaves a snapshot and counts on its disk
			newSite(t, func(s *Server) { earlier = *s }).stop()

			database, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // which greets nobody
			require.NoError(t, err)
			defer database.Close()
			back := make(chan struct{})
			defer close(back)
			s := newSite(t, func(s *Server) {
				*s = earlier
				s.Config.Serve.FeedbackEvery = 200 * time.Millisecond
				s.Config.Catalog.MySQL = "user@tcp(" + database.Addr().String() + ")/catalog"
				s.Store = hindered{s.Store, func(string) error {
					if hangs {
						<-back
					}
					select {
					case <-back:
						return nil
					default:
						return errors.New("down")
					}
				}}
			})
			assert.Contains(t, s.get(film).body, "<Ad ")
		})
	}
}
