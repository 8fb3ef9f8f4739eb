package config

import (
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"reflect"
	"slices"
	"strconv"
)

// Alerts says where alerts and the digest go. By default they go nowhere.
type Alerts struct {
	Webhook SecretURL `yaml:"webhook"`
	Mail    Mail      `yaml:"mail"`
	// Heartbeat is fetched after each round of the monitor DAG, for a service that raises the alarm when that stops.
	Heartbeat SecretURL `yaml:"heartbeat"`
}

// SecretURL is a URL that may hold a token, and so is never shown.
type SecretURL string

func (u SecretURL) check(setting string) error {
	parsed, err := url.Parse(string(u))
	if u != "" && (err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "") {
		return fmt.Errorf("%s must be a URL that starts with https:// or http://", setting)
	}
	return nil
}

// The ways to reach a mail server.
const (
	StartTLS    = "starttls"
	ImplicitTLS = "implicit"
	NoTLS       = "none"
)

// Mail is an SMTP server, and who writes to whom.
type Mail struct {
	// Server is a host and port.
	Server string `yaml:"server"`
	// TLS is one of the ways above. Without it, port 465 has [ImplicitTLS] and others [StartTLS].
	TLS      string   `yaml:"tls"`
	Username string   `yaml:"username"`
	Password string   `yaml:"password"`
	From     string   `yaml:"from"`
	To       []string `yaml:"to"`
}

// IsSet reports whether mail is to be sent.
func (m Mail) IsSet() bool { return !reflect.ValueOf(m).IsZero() }

// Address returns the parts of Server, or a port of 0 if it is malformed.
func (m Mail) Address() (host string, port int) {
	host, digits, _ := net.SplitHostPort(m.Server)
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || host == "" {
		return "", 0
	}
	return host, int(number)
}

// check quotes no value, as a secret may have been pasted into any.
func (m Mail) check() error {
	malformed := func(address string) bool {
		_, err := mail.ParseAddress(address)
		return err != nil
	}
	switch _, port := m.Address(); {
	case !m.IsSet():
		return nil
	case port == 0:
		return errors.New("alerts.mail.server must be a host and port, as in smtp.example.com:587")
	case !slices.Contains([]string{"", StartTLS, ImplicitTLS, NoTLS}, m.TLS):
		return errors.New("alerts.mail.tls must be starttls, implicit or none")
	case (m.Username == "") != (m.Password == ""):
		return errors.New("alerts.mail.username and alerts.mail.password go together")
	case m.Password != "" && m.TLS == NoTLS:
		return errors.New("alerts.mail.password needs TLS")
	case malformed(m.From):
		return errors.New("alerts.mail.from must be an address, as in sprocket@example.com")
	case len(m.To) == 0 || slices.ContainsFunc(m.To, malformed):
		return errors.New("alerts.mail.to must be a list of addresses, as in [ops@example.com, oncall@example.com]")
	}
	return nil
}

func (a Alerts) check() error {
	return errors.Join(a.Webhook.check("alerts.webhook"), a.Heartbeat.check("alerts.heartbeat"), a.Mail.check())
}
