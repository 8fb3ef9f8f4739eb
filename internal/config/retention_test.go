package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRetentionThatWouldLoseDataUnawaresIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"retention: {logs: 0d}":                                   "neither forever nor a number of days",
		"retention: {logs: 36h}":                                  "neither forever nor a number of days",
		"retention: {logs: 30}":                                   "neither forever nor a number of days",
		"retention: {logs: 2d}\nwarehouse: {expire_after: 48h}":   "must be longer than warehouse.expire_after",
		"retention: {facts: 9d}":                                  "needs retention.logs to be set too",
		"retention: {logs: 8d, facts: 9d}":                        "retention.facts must be at least 10d",
		"retention: {logs: 7d, facts: 9d, viewers: 8d}":           "retention.viewers must be at least 9d",
		"retention: {logs: 7d, facts: 9d, hourly: 9d, daily: 9d}": "needs retention.viewers to be set too",
	} {
		c := Default("")
		require.ErrorContains(t, c.decode([]byte(text)), want, text)
	}
	c := Default("")
	require.NoError(t, c.decode([]byte("retention: {logs: 1 day, facts: 90 days, daily: forever}")))
	assert.Equal(t, Retention{Logs: 1, Facts: 90}, c.Retention)
}
