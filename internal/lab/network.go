package lab

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"
)

// A link is a host's connection to its peers.
type link struct {
	// id is the member ID by which the host's requests are known.
	id atomic.Uint64

	mu  sync.Mutex
	cut bool
	// open ends each request that is under way.
	open map[*http.Request]context.CancelFunc
}

func (l *link) isCut() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cut
}

func (l *link) setCut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, end := range l.open {
		if cut {
			end()
		}
	}
	l.cut = cut
}

// carry ties a request to the link, and returns what unties it.
func (l *link) carry(r *http.Request, end context.CancelFunc) func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[*http.Request]context.CancelFunc{}
	}
	if l.open[r] = end; l.cut {
		end()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, r)
	}
}

// servePeers stands between etcd and its peers, so that a host can be cut off
// in both directions and keep its peer URL through restarts.
func (h *Host) servePeers() {
	quiet, transport := log.New(io.Discard, "", 0), &http.Transport{}
	defer transport.CloseIdleConnections()
	server := &http.Server{ErrorLog: quiet, ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, end := context.WithCancel(r.Context())
		defer end()
		defer h.link.carry(r, end)()
		for _, from := range h.cluster.all() {
			if from.MemberID() == r.Header.Get("X-Server-From") {
				defer from.link.carry(r, end)()
			}
		}
		e := h.etcd()
		if e == nil || ctx.Err() != nil {
			panic(http.ErrAbortHandler)
		}
		(&httputil.ReverseProxy{
			Transport: transport, FlushInterval: -1, ErrorLog: quiet,
			Rewrite:      func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = "http", e.Peers[0].Addr().String() },
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		}).ServeHTTP(w, r.WithContext(ctx))
	})
	_ = server.Serve(h.peer)
	_ = server.Close()
}
