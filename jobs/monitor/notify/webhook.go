package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"example.com/sprocket/internal/config"
)

type webhook config.SecretURL

func (webhook) Name() string { return "webhook" }

func (w webhook) Send(ctx context.Context, message Message) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return call(ctx, http.MethodPost, config.SecretURL(w), body)
}

// Beat tells a dead man's switch that all is running.
func Beat(ctx context.Context, heartbeat config.SecretURL) error {
	return call(ctx, http.MethodGet, heartbeat, nil)
}

// client follows no redirect: that would drop the body, and pass for a delivery.
var client = http.Client{
	Timeout:       patience,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func call(ctx context.Context, method string, to config.SecretURL, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, string(to), bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Close = true // messages are minutes apart
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
