// Package notify posts lines of text to an incoming webhook of Slack, Mattermost or the like.
// The URL is a secret, so no error from here holds any part of it.
package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A post ends within tries*tryTimeout + (tries-1)*longestPause, which is 25 s.
const (
	tries        = 3
	tryTimeout   = 5 * time.Second
	longestPause = 5 * time.Second
)

// Webhook is where messages go.
type Webhook struct {
	url    string
	client *http.Client
}

// New checks the URL, and connects to nothing.
func New(address string) (*Webhook, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("this is no URL; write the webhook's whole address, beginning with https://")
	}
	// A redirect would take the message, and the URL as its Referer, to a host that nobody named.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Webhook{url: address, client: &http.Client{Timeout: tryTimeout, CheckRedirect: stay}}, nil
}

// Post sends one message, and tries again where that may help.
func (w *Webhook) Post(ctx context.Context, title string, lines []string) error {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
	}{compose(title, lines)})
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, w.try(ctx, body) }, backoff.WithMaxTries(tries))
	return err
}

func (w *Webhook) try(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(withoutURL(err))
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	reply, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer reply.Body.Close()
	refusal := statusError(reply.StatusCode)
	switch seconds, parseErr := strconv.Atoi(reply.Header.Get("Retry-After")); {
	case reply.StatusCode/100 == 2:
		return nil
	case reply.StatusCode != http.StatusTooManyRequests && reply.StatusCode/100 != 5:
		return backoff.Permanent(refusal)
	case parseErr == nil && seconds > 0:
		return fmt.Errorf("%w, and asked to %w", refusal, backoff.RetryAfter(min(seconds, int(longestPause.Seconds()))))
	}
	return refusal
}

// A statusError has only the status code, since the reply's body and status text may repeat the URL.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the webhook answered %d %s", int(e), http.StatusText(int(e)))
}

// withoutURL keeps the kind of an error and none of its text. With some services the host's name is the secret.
func withoutURL(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the webhook's host name does not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the webhook's certificate is not trusted")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return fmt.Errorf("the webhook did not answer within %v", tryTimeout)
	}
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("the webhook cannot be reached: %w", cause)
	}
	return errors.New("the webhook gave no valid answer")
}
