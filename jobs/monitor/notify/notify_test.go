package notify

import (
	"io"
	"mime"
	"mime/quotedprintable"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/fixtures/inbox"
	"example.com/sprocket/internal/config"
)

var awkward = Message{
	Kind:    "alerts",
	Subject: "Café \"5\"\r\nBcc: thief@example.com",
	Text:    "a\n.\nMAIL FROM:<b@example.com>\n\"}, <b>=20 " + strings.Repeat("長", 1000),
	Data:    []string{"</script>"},
}

func TestNothingIsSentByDefault(t *testing.T) {
	assert.Empty(t, Channels(config.Default("home").Alerts))
}

func TestAWebhookGetsTextAsItIs(t *testing.T) {
	hook := inbox.NewWebhook(t)
	require.NoError(t, Send(t.Context(), Channels(config.Alerts{Webhook: hook.URL}), awkward))
	calls := hook.Take()
	require.Len(t, calls, 1)
	assert.Equal(t, []string{awkward.Kind, awkward.Subject, awkward.Text}, []string{calls[0].Kind, calls[0].Subject, calls[0].Text})
	assert.JSONEq(t, `["</script>"]`, string(calls[0].Data))
}

func TestMailKeepsTextOutOfItsHeaders(t *testing.T) {
	for _, way := range []string{config.NoTLS, config.StartTLS, config.ImplicitTLS} {
		t.Run(way, func(t *testing.T) {
			server := inbox.NewMailServer(t, way)
			require.NoError(t, mailer{server.Settings, server.Roots}.Send(t.Context(), awkward))
			letters := server.Take()
			require.Len(t, letters, 1)
			assert.Equal(t, []string{"ops@example.com"}, letters[0].To)
			assert.Empty(t, letters[0].Header.Get("Bcc"))
			subject, err := new(mime.WordDecoder).DecodeHeader(letters[0].Header.Get("Subject"))
			require.NoError(t, err)
			assert.Equal(t, `Café "5" Bcc: thief@example.com`, subject)
			body, err := io.ReadAll(quotedprintable.NewReader(letters[0].Body))
			require.NoError(t, err)
			assert.Equal(t, awkward.Text, strings.TrimSpace(strings.ReplaceAll(string(body), "\r\n", "\n")))
		})
	}
}

func TestMailIsNotSentInTheClearOrToAStranger(t *testing.T) {
	plain := inbox.NewMailServer(t, config.NoTLS)
	plain.Settings.TLS = ""
	assert.ErrorContains(t, mailer{settings: plain.Settings}.Send(t.Context(), awkward), "STARTTLS")
	stranger := inbox.NewMailServer(t, config.StartTLS)
	assert.ErrorContains(t, mailer{settings: stranger.Settings}.Send(t.Context(), awkward), "certificate")
	assert.Empty(t, append(plain.Take(), stranger.Take()...))
}

func TestAFailureIsToldWithoutItsSecret(t *testing.T) {
	hook, server := inbox.NewWebhook(t), inbox.NewMailServer(t, config.StartTLS)
	hook.Refusing.Store(true)
	server.Refusing.Store(true)
	wrongPassword := server.Settings
	wrongPassword.Password += "x"
	moved := httptest.NewServer(http.RedirectHandler(string(hook.URL), http.StatusFound))
	defer moved.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()

	for cause, channel := range map[string]Channel{
		"503":             webhook(hook.URL),
		"302":             webhook(moved.URL + "/" + inbox.Secret),
		"EOF":             webhook(strings.Replace(hangsUp.URL, "//", "//user:"+inbox.Secret+"@", 1) + "/?token=" + inbox.Secret),
		"come back later": mailer{server.Settings, server.Roots},
		"535":             mailer{wrongPassword, server.Roots},
	} {
		err := channel.Send(t.Context(), awkward)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), inbox.Secret)
	}
}

func TestOneChannelsFailureStopsNoOther(t *testing.T) {
	hook, server := inbox.NewWebhook(t), inbox.NewMailServer(t, config.NoTLS)
	hook.Refusing.Store(true)
	err := Send(t.Context(), Channels(config.Alerts{Webhook: hook.URL, Mail: server.Settings}), awkward)
	assert.EqualError(t, err, "webhook: the answer was 503 Service Unavailable")
	assert.Len(t, server.Take(), 1)
}
