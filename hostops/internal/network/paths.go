package network

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// PathsScript defines try_peers, for a probe.
//
//go:embed paths.sh
var PathsScript string

// OpenPaths reads what try_peers printed. Without a key, a connection is all that can be had.
func OpenPaths(answer script.Answer, hasKey bool) (paths []cluster.PeerPath) {
	for line := range strings.Lines(string(answer.Stdout)) {
		var url string
		var status int
		var connected float64
		_, err := fmt.Sscanf(line, "%s %d %g", &url, &status, &connected)
		if url = strings.TrimSuffix(url, "/version"); err == nil && IsPlainURL(url) && (status != 0 || !hasKey && connected > 0) {
			paths = append(paths, cluster.PeerPath{URL: url, State: cluster.PathOpen})
		}
	}
	return paths
}

// TryPaths says how a connection to each URL ends. It is nil if the host could not be asked.
func TryPaths(ctx context.Context, session *script.Session, e cluster.Etcd, urls []string) (paths []cluster.PeerPath) {
	urls = slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return !IsPlainURL(url) })
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"urls": strings.Join(urls, "\n"), "peer_cert": e.PeerCertFile, "peer_key": e.PeerKeyFile},
		Privileged: PathsScript + "have curl && ask paths try_paths",
	})
	switch {
	case failure != nil:
		return nil
	case !found.Has("paths"):
		return PathsByForward(ctx, session, urls)
	}
	for line := range strings.Lines(string(found["paths"].Stdout)) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4); len(fields) == 4 && slices.Contains(urls, fields[0]) {
			status, _ := strconv.Atoi(fields[1])
			state := stateOf(status, fields[2], fields[3], e.PeerKeyFile != "")
			paths = append(paths, cluster.PeerPath{URL: fields[0], State: state, Detail: script.Printable(fields[3])})
		}
	}
	slices.SortFunc(paths, func(a, b cluster.PeerPath) int { return strings.Compare(a.URL, b.URL) })
	return paths
}

// PathsByForward can only see whether a port takes connections.
func PathsByForward(ctx context.Context, session *script.Session, urls []string) []cluster.PeerPath {
	paths := make([]cluster.PeerPath, len(urls))
	var trying sync.WaitGroup
	for i, url := range urls {
		trying.Go(func() { paths[i] = cluster.PeerPath{URL: url, State: TryByForward(ctx, session, url)} })
	}
	trying.Wait()
	return paths
}

// With TLS 1.3 a client hears of a refusal only after the handshake. These are curl's statuses for a connection that ends then.
var endedAfterHandshake = []int{16, 52, 55, 56, 92}

const curlHandshakeFailed = 35

var aboutCertificate = regexp.MustCompile(`(?i)certificate|unknown ca|decrypt error`)

// stateOf takes the long request's status and complaint. short is "STATUS:SECONDS-TO-CONNECT" of the short one.
// A handshake that fails for another reason than the certificate may be the fault of an old curl.
func stateOf(status int, short, complaint string, hasKey bool) cluster.PathState {
	var shortStatus int
	var connected float64
	_, _ = fmt.Sscanf(short, "%d:%g", &shortStatus, &connected)
	rejected := slices.Contains(endedAfterHandshake, status) || status == curlHandshakeFailed && aboutCertificate.MatchString(complaint)
	switch {
	case status == 0 || rejected && !hasKey:
		return cluster.PathOpen
	case rejected:
		return cluster.PathRejectsTLS
	case status == CurlUnresolved || status == CurlTimedOut && strings.Contains(complaint, "Resolving"):
		return cluster.PathUnresolved
	case status == CurlRefused && strings.Contains(complaint, "refused"):
		return cluster.PathRefused
	case status == CurlRefused || status == CurlTimedOut && connected == 0:
		return cluster.PathBlocked
	case status == CurlTimedOut && shortStatus == CurlTimedOut:
		return cluster.PathSilent
	case status == CurlTimedOut:
		return cluster.PathLosesLarge
	}
	return cluster.PathUnknown
}
