package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

var errStuck = errors.New("no progress")

// leastProgress is what a request must move within the timeout. A store that sends a byte now and then would otherwise hold a run for ever.
const leastProgress = 64 << 10

// A progressTransport ends each request that makes no progress.
// A limit on the whole request would have to allow hours for a large file.
type progressTransport struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (t progressTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	newTimer := func() *time.Timer { return time.AfterFunc(t.timeout, func() { cancel(errStuck) }) }
	sending := newTimer()
	defer sending.Stop()
	request = request.Clone(ctx)
	if request.ContentLength > leastProgress {
		// A store that refuses in the middle of a body hangs up, and its reason may be lost in a broken pipe.
		request.Header.Set("Expect", "100-continue")
	}
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = &sentBody{ReadCloser: request.Body, progressed: func() { sending.Reset(t.timeout) }}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	body := &receivedBody{ReadCloser: response.Body, timer: newTimer(), timeout: t.timeout, cancel: cancel}
	body.timer.Stop()
	response.Body = body
	return response, nil
}

type sentBody struct {
	io.ReadCloser
	moved      int
	progressed func()
}

func (b *sentBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.moved += n
	if b.moved >= leastProgress {
		b.moved = 0
		b.progressed()
	}
	return n, err
}

// A receivedBody counts only the time that is spent waiting for the store. Its reader may be busy for long between two calls.
type receivedBody struct {
	io.ReadCloser
	timer           *time.Timer
	timeout, waited time.Duration
	moved           int
	cancel          context.CancelCauseFunc
}

func (b *receivedBody) Read(p []byte) (int, error) {
	began := time.Now()
	b.timer.Reset(b.timeout - b.waited)
	n, err := b.ReadCloser.Read(p)
	if inTime := b.timer.Stop(); !inTime && !errors.Is(err, io.EOF) {
		return n, errStuck
	}
	b.waited += time.Since(began)
	b.moved += n
	if b.moved >= leastProgress {
		b.moved, b.waited = 0, 0
	}
	return n, err
}

func (b *receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
