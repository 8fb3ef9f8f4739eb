package monitor

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Metrics returns a page for Prometheus that counts the open alerts, but for the
// silenced. It runs the checks afresh, and names no subject, as it asks for no password.
func (m *Monitor) Metrics(checks []Check) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		book, err := m.Preview(r.Context(), checks)
		if err != nil { // the scraper has gone
			return
		}
		counts := map[string]int{}
		for _, a := range book.Alerts {
			if book.SilencedUntil(a.Finding, m.now()).IsZero() {
				counts[fmt.Sprintf("{kind=%q,priority=%q}", a.Kind, a.Priority)]++
			}
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		fmt.Fprintln(w, "# TYPE sprocket_open_alerts gauge")
		for _, labels := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(w, "sprocket_open_alerts%s %d\n", labels, counts[labels])
		}
	}
}
