package lab

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
)

// curl ends with the status of the last URL that it has tried.
func (p *process) curl(ctx context.Context) int {
	status := 3
	after, _ := p.option("-w")
	for _, arg := range p.args {
		if target, err := url.Parse(arg); err == nil && strings.HasPrefix(arg, "http") {
			status = p.transfer(ctx, target)
			code := map[bool]string{true: "200", false: "000"}[status == 0]
			variables := strings.NewReplacer("%{url_effective}", arg, "%{http_code}", code, "%{time_connect}", "0", `\n`, "\n")
			_, _ = variables.WriteString(p.stdout, after)
			if status != 0 && slices.Contains(p.args, "--fail-early") {
				break
			}
		}
	}
	return status
}

func (p *process) transfer(ctx context.Context, target *url.URL) int {
	if _, ok := p.option("--unix-socket"); ok {
		p.args = []string{"k0s", "status", "-o", "json"}
		return map[bool]int{false: 7}[p.status() == 0]
	}
	if limit, ok := p.option("-m"); ok {
		seconds, _ := strconv.Atoi(limit)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	call := func() int { return p.request(ctx, target) }
	changes := []string{"remove", "add", "promote", "transfer-leadership", "snapshot", "compaction", "defragment"}
	if slices.Contains(changes, path.Base(target.Path)) {
		return p.change(call)
	}
	return call()
}

func (p *process) request(ctx context.Context, target *url.URL) int {
	socket, err := p.host.dial(ctx, target.Host)
	switch {
	case errors.Is(err, errDropped):
		return p.fail(28, "curl: (28) Connection timed out")
	case err != nil:
		if slices.Contains(p.args, "-v") || slices.Contains(p.args, "-Sv") {
			p.fail(7, "* connect to %s port %s failed: Connection refused", target.Hostname(), target.Port())
		}
		return p.fail(7, "curl: (7) Failed to connect to %s port %s: Couldn't connect to server", target.Hostname(), target.Port())
	}
	defer socket.Close()
	config, err := p.clientTLS()
	switch {
	case target.Host != clientAddress && err == nil:
		return 0
	case target.Host != clientAddress:
		return p.fail(56, "curl: (56) tlsv13 alert certificate required")
	case err != nil:
		return p.fail(58, "curl: (58) %v", err)
	case slices.Contains(p.args, "-skv"):
		config.InsecureSkipVerify = true
		return p.showCertificate(ctx, tls.Client(socket, config))
	case target.Path == "/metrics":
		return p.metrics()
	}
	body, post := p.option("-d")
	request, err := http.NewRequestWithContext(ctx, map[bool]string{true: http.MethodPost, false: http.MethodGet}[post],
		target.String(), strings.NewReader(body))
	if err != nil {
		return p.check(err)
	}
	if header, given := p.option("-H"); given {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := (&http.Transport{
		TLSClientConfig: config, DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return socket, nil },
	}).RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode >= http.StatusBadRequest && slices.Contains(p.args, "-f") {
			return p.fail(22, "curl: (22) The requested URL returned error: %d", response.StatusCode)
		}
		_, err = io.Copy(p.stdout, response.Body)
	}
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return p.fail(60, "curl: (60) SSL certificate problem: %v", err)
	case ctx.Err() != nil:
		return p.fail(28, "curl: (28) Operation timed out")
	}
	return p.fail(56, "curl: (56) %v", err)
}

func (p *process) showCertificate(ctx context.Context, conn *tls.Conn) int {
	if err := conn.HandshakeContext(ctx); err != nil {
		return p.fail(35, "curl: (35) %v", err)
	}
	return p.fail(0, "*  expire date: %s", conn.ConnectionState().PeerCertificates[0].NotAfter.Format("Jan _2 15:04:05 2006 GMT"))
}

func (p *process) clientTLS() (*tls.Config, error) {
	read := func(flag string) []byte {
		name, _ := p.option(flag)
		content, _ := p.input([]string{name})
		return content
	}
	certificate, err := tls.X509KeyPair(read("--cert"), read("--key"))
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(read("--cacert"))
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, RootCAs: authorities, ServerName: "127.0.0.1", MinVersion: tls.VersionTLS12,
	}, err
}

// metrics are made up here, because every etcd in this process shares one
// set of real metrics.
func (p *process) metrics() int {
	h := p.host
	p.print("etcd_disk_wal_fsync_duration_seconds_count 0")
	return p.check(h.use(func(e *embed.Etcd) error {
		for _, m := range e.Server.Cluster().Members() {
			if peer := h.cluster.hostAt(m.PeerURLs[0]); peer != h && m.Name != "" {
				active := map[bool]int{true: 1}[h.Voting() && peer.Voting() && peer.MemberID() == m.ID.String()]
				p.print(`etcd_network_active_peers{Local="%s",Remote="%s"} %d`, h.MemberID(), m.ID, active)
				p.print(`etcd_network_peer_received_bytes_total{From="%s"} %d`, m.ID, int64(active)*time.Now().UnixMilli())
			}
		}
		return nil
	}))
}
