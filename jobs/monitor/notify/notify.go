// Package notify sends a message to a home's webhook and by its mail server.
//
// It tries once: whoever must not lose a message keeps it and tries again. No
// error holds a URL or a password.
package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sprocket/internal/config"
)

// patience is how long a receiver has to take a message.
const patience = 10 * time.Second

// Message is plain text for people, with the same facts for programs.
type Message struct {
	// Kind tells a webhook what Data holds, as in "alerts" or "digest".
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	// Data goes to the webhook alone.
	Data any `json:"data,omitempty"`
}

// Channel is one way to reach people.
type Channel interface {
	Name() string
	Send(ctx context.Context, message Message) error
}

// Channels returns those that are set up, which by default is none.
func Channels(settings config.Alerts) (channels []Channel) {
	if settings.Webhook != "" {
		channels = append(channels, webhook(settings.Webhook))
	}
	if settings.Mail.IsSet() {
		channels = append(channels, mailer{settings: settings.Mail})
	}
	return channels
}

// Send tries every channel, whatever becomes of the others.
func Send(ctx context.Context, channels []Channel, message Message) (err error) {
	for _, channel := range channels {
		if failure := channel.Send(ctx, message); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", channel.Name(), failure))
		}
	}
	return err
}
