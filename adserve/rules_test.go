package adserve

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"example.com/sprocket/fixtures/promtool"
)

const rulesFile, rulesTests = "../docs/prometheus-rules.yml", "testdata/prometheus-rules-test.yml"

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestPrometheusRulesFireWhenTheyShould(t *testing.T) {
	promtool.Run(t, "check", "rules", rulesFile)
	promtool.Run(t, "test", "rules", rulesTests)
}

func TestPrometheusRulesSelectOnlyWhatAServerExports(t *testing.T) {
	private := make(addresses, 1)
	s := newSite(t, func(s *Server) {
		s.Config.Serve.MetricsListen, s.Log = "127.0.0.1:0", slog.New(slog.NewTextHandler(private, nil))
	})
	s.get(film)
	_, page, err := fasthttp.Get(nil, fmt.Sprintf("http://%s/metrics", <-private))
	require.NoError(t, err)

	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readText(t, rulesFile)), &file))
	selector, matcher := regexp.MustCompile(`(\w+)\{([^}]*)\}`), regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
	for _, rule := range file.Groups[0].Rules {
		assert.Contains(t, readText(t, rulesTests), rule.Alert)
		assert.Contains(t, readText(t, "../docs/monitoring.md"), "`"+rule.Alert+"`")
		assert.NotContains(t, selector.ReplaceAllString(rule.Expr, ""), "_", "%s names a metric without its job", rule.Alert)
		for _, selected := range selector.FindAllStringSubmatch(rule.Expr, -1) {
			name := selected[1]
			if name == "up" { // Prometheus's own, as job is
				continue
			}
			series := regexp.MustCompile(`(?m)^`+name+`[{ ].*`).FindAllString(string(page), -1)
			assert.NotEmpty(t, series, name)
			for _, label := range matcher.FindAllStringSubmatch(selected[2], -1) {
				for value := range strings.SplitSeq(label[2], "|") {
					has := func(line string) bool { return strings.Contains(line, fmt.Sprintf("%s=%q", label[1], value)) }
					assert.True(t, label[1] == "job" || slices.ContainsFunc(series, has), "%s has no %s of %s", name, label[1], value)
				}
			}
		}
	}
}
