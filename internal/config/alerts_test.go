package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFaultyAlertSettingsAreNamedAndNotQuoted(t *testing.T) {
	const letter = "from: a@example.com, to: [b@example.com]"
	for text, want := range map[string]string{
		"webhook: example.com/hunter2":                                                   "alerts.webhook must be a URL",
		"webhook: 'https://example.com/hunter2%'":                                        "alerts.webhook must be a URL",
		"heartbeat: 'file:///hunter2'":                                                   "alerts.heartbeat must be a URL",
		"mail: {server: hunter2, " + letter + "}":                                        "alerts.mail.server must be",
		"mail: {server: 'h:25', tls: hunter2, " + letter + "}":                           "alerts.mail.tls must be",
		"mail: {server: 'h:25', password: hunter2, " + letter + "}":                      "go together",
		"mail: {server: 'h:25', tls: none, username: u, password: hunter2}":              "needs TLS",
		"mail: {server: 'h:25', from: hunter2, to: [b@example.com]}":                     "alerts.mail.from must be",
		"mail: {server: 'h:25', from: a@example.com}":                                    "alerts.mail.to must be",
		`mail: {server: 'h:25', from: a@example.com, to: ["b@example.com\nX: hunter2"]}`: "alerts.mail.to must be",
	} {
		settings := Default("home")
		err := settings.decode([]byte("alerts:\n  " + text))
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
