package k0s

import (
	"regexp"

	"muster/cluster"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/script"
)

var (
	joinBegins = regexp.MustCompile(`(?:Joining existing cluster|Synchronizing etcd config with existing cluster) via (https://[\w.:\[\]-]+)`)
	joinFails  = regexp.MustCompile(`failed to (?:join|synchronize etcd config with) existing cluster via \S+ (.*)`)
)

// readJoin is nil unless k0s is trying to join. k0s logs why an attempt fails only at the debug level, or once it gives up.
func readJoin(h *cluster.Host, found script.Answers) *cluster.JoinAttempt {
	if h.Etcd.HasData || !h.Service.Active {
		return nil
	}
	last := func(pattern *regexp.Regexp) (text string) {
		for _, match := range pattern.FindAllSubmatch(found["log"].Stdout, -1) {
			text = string(match[1])
		}
		return text
	}
	if last(joinBegins) == "" {
		return nil
	}
	_, secrets := redactedConfig(found)
	return &cluster.JoinAttempt{URL: script.Printable(last(joinBegins)), Error: logs.Quote(last(joinFails), secrets...)}
}
