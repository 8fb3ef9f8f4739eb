package adserve

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/valyala/fasthttp"

	"example.com/sprocket/formats/rollout"
)

// latencyBounds are in seconds.
var latencyBounds = []float64{0.0001, 0.001, 0.005, 0.025, 0.1, rollout.Promised.Seconds(), 1}

// statusClasses runs from 2xx to 5xx.
const statusClasses = 4

// meters are a server's metrics. Any part of it may add its own to the set:
// a counter costs an atomic add, and a gauge's function runs only when scraped.
type meters struct {
	*metrics.Set
	answers        [len(pageNames)][statusClasses]*metrics.Counter
	shed           [clickPage + 1]*metrics.Counter
	latency        [clickPage + 1]*metrics.PrometheusHistogram
	filled, panics *metrics.Counter
	slow           atomic.Uint64
}

func newMeters(q *queue) *meters {
	m := &meters{Set: metrics.NewSet()}
	for p, name := range pageNames {
		for class := range statusClasses {
			m.answers[p][class] = m.NewCounter(fmt.Sprintf(`sprocket_requests_total{page=%q,status="%dxx"}`, name, class+2))
		}
		if p < len(m.shed) {
			m.shed[p] = m.NewCounter(fmt.Sprintf(`sprocket_shed_total{page=%q}`, name))
			m.latency[p] = m.NewPrometheusHistogramExt(fmt.Sprintf(`sprocket_request_duration_seconds{page=%q}`, name), latencyBounds)
		}
	}
	m.filled, m.panics = m.NewCounter("sprocket_filled_total"), m.NewCounter("sprocket_panics_total")
	m.NewGauge("sprocket_queue_length", func() float64 { return float64(q.length()) })
	return m
}

func (m *meters) count(ctx *fasthttp.RequestCtx, p page) {
	m.answers[p][ctx.Response.StatusCode()/100-2].Inc()
	if int(p) < len(m.latency) {
		took := time.Since(ctx.Time())
		if m.latency[p].Update(took.Seconds()); took > rollout.Promised {
			m.slow.Add(1)
		}
	}
}

// counts returns the totals that a server posts with its health.
func (m *meters) counts() rollout.Counts {
	counts := rollout.Counts{Filled: m.filled.Get(), Errors: m.panics.Get(), Slow: m.slow.Load()}
	for _, answers := range m.answers[vastPage] {
		counts.Requests += answers.Get()
	}
	for p, shed := range m.shed {
		counts.Shed += shed.Get()
		counts.Failed += m.answers[p][statusClasses-1].Get()
		for _, answers := range m.answers[p] {
			counts.Answers += answers.Get()
		}
	}
	return counts
}

// newFlag adds a gauge that is 1 or 0.
func (m *meters) newFlag(name string, isSet func() bool) {
	m.NewGauge(name, func() float64 {
		if isSet() {
			return 1
		}
		return 0
	})
}

// expose serves /metrics on an address, unless that is empty, until it is stopped.
func (m *meters) expose(ctx context.Context, address string, log *slog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	metrics.ExposeMetadata(true)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		m.WritePrometheus(w)
		metrics.WriteProcessMetrics(w)
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: firstRequestTimeout, IdleTimeout: nextRequestTimeout}
	go func() { _ = server.Serve(listener) }() // which ends only by being closed
	log.Info("giving metrics", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}
