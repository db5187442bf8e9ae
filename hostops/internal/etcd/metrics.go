package etcd

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// metrics are lines of a member's /metrics.
type metrics []byte

// value takes a name with its labels, as etcd writes them. It is 0 if there is no such line.
func (m metrics) value(series string) float64 {
	for line := range strings.Lines(string(m)) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return 0
}

// readMetrics returns the lines that match, or nothing. Both grep and Go must understand the pattern.
func readMetrics(ctx context.Context, session *script.Session, client op.EtcdClient, pattern *regexp.Regexp) metrics {
	if client.Access != cluster.AccessForward {
		found, _ := session.Read(ctx, script.Job{
			Inputs: clientInputs(client).With(script.Inputs{
				"pattern": pattern.String(), "limit": strconv.Itoa(session.Dialer.CommandSeconds()),
			}),
			Privileged: clientScript + "ask metrics matching_metrics",
		})
		return found["metrics"].Stdout
	}
	credentials, _ := session.Read(ctx, credentialsJob(client))
	var matching metrics
	for line := range bytes.Lines(metricsByForward(ctx, session, client.Endpoint, credentials)) {
		if pattern.Match(line) {
			matching = append(matching, line...)
		}
	}
	return matching
}

func metricsByForward(ctx context.Context, session *script.Session, endpoint string, credentials script.Answers) []byte {
	config, err := clientTLS(endpoint, credentials)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, session.Dialer.CommandLimit())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/metrics", nil)
	if err != nil {
		return nil
	}
	dial := session.Forwarder()
	response, err := (&http.Transport{
		TLSClientConfig: config, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
	}).RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, script.MaxOutput))
	return body
}
