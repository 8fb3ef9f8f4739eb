package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/wneessen/go-mail"

	"example.com/sprocket/internal/config"
)

const implicitTLSPort = 465

type mailer struct {
	settings config.Mail
	roots    *x509.CertPool // or nil for the system's
}

func (mailer) Name() string { return "mail" }

func (m mailer) Send(ctx context.Context, message Message) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(letter.From(m.settings.From), letter.To(m.settings.To...)); err != nil {
		return err
	}
	letter.Subject(strings.Join(strings.Fields(message.Subject), " "))
	letter.SetGenHeader("Auto-Submitted", "auto-generated") // so that nobody's absence note answers it
	letter.SetBodyString(mail.TypeTextPlain, message.Text)

	client, err := m.client()
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, letter); !letter.IsDelivered() { // a rude goodbye is no reason to send it again
		return err
	}
	return nil
}

func (m mailer) client() (*mail.Client, error) {
	host, port := m.settings.Address()
	options := []mail.Option{
		mail.WithPort(port), mail.WithTimeout(patience),
		mail.WithTLSConfig(&tls.Config{ServerName: host, RootCAs: m.roots}),
	}
	switch way := m.settings.TLS; {
	case way == config.NoTLS:
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	case way == config.ImplicitTLS, way == "" && port == implicitTLSPort:
		options = append(options, mail.WithSSL())
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if m.settings.Username != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover),
			mail.WithUsername(m.settings.Username), mail.WithPassword(m.settings.Password))
	}
	return mail.NewClient(host, options...)
}
