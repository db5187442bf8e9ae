package k0s

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// apiUseLimit allows for the Nodes of a large cluster, and for tens of megabytes of metrics.
const apiUseLimit = time.Minute

// aboutOldAPIs keeps the process's start too, so that an answer without any deprecated API is not empty.
const aboutOldAPIs = `^(process_start_time_seconds|apiserver_requested_deprecated_apis|` +
	`apiserver_request_total.*version="v[0-9]+(alpha|beta))`

// ReadAPIUse asks the host's own API server which deprecated APIs it has been asked for, and, if told to, for the Nodes.
func ReadAPIUse(ctx context.Context, session *script.Session, host cluster.Host, nodes bool) cluster.UpgradeFacts {
	kubectl := op.K0sOn(&host).Kubectl()
	found, failure := session.ReadLonger(ctx, apiUseLimit, script.Job{
		Inputs: script.Inputs{"pattern": aboutOldAPIs, "nodes": script.Yes(nodes), "limit": strconv.Itoa(int(apiUseLimit.Seconds()) / 2)},
		Commands: script.Commands{
			"get_metrics": kubectl.Argv("get", "--raw", "/metrics"),
			// The server makes this table, which is a hundredth of the size of the Nodes.
			"get_nodes": kubectl.Argv("get", "nodes", "--no-headers"),
		},
		Privileged: `matching() { get_metrics | grep -E "$pattern"; }
			ask metrics matching && [ -n "$nodes" ] && ask nodes get_nodes`,
	})
	if failure != nil {
		return cluster.UpgradeFacts{Problem: failure.Message}
	}
	return parseAPIUse(found)
}

func parseAPIUse(found script.Answers) (facts cluster.UpgradeFacts) {
	for _, name := range []string{"metrics", "nodes"} {
		if answer := found[name]; answer.Exit != 0 {
			return cluster.UpgradeFacts{Problem: answer.Complaint()}
		}
	}
	facts.Deprecated = deprecatedAPIs(string(found["metrics"].Stdout))
	var oldest *semver.Version
	for line := range strings.Lines(string(found["nodes"].Stdout)) {
		columns := strings.Fields(line)
		if len(columns) == 0 {
			continue
		}
		facts.Nodes++
		// A Node whose kubelet has never reported has no version.
		version, err := semver.NewVersion(columns[len(columns)-1])
		if err != nil {
			continue
		}
		node := cluster.NodeVersion{Name: script.Printable(columns[0]), Version: version.Original()}
		if facts.Kubelets = append(facts.Kubelets, node); oldest == nil || version.LessThan(oldest) {
			oldest, facts.OldestNode = version, node
		}
	}
	return facts
}

var (
	metricLine  = regexp.MustCompile(`(?m)^(\w+)\{(.*)\} (\S+)$`)
	metricLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// deprecatedAPIs joins two metrics, as Kubernetes' guide to deprecated APIs does: one marks an API, and the other counts its requests.
func deprecatedAPIs(metrics string) (apis []cluster.DeprecatedAPI) {
	requests := map[string]float64{}
	for _, series := range metricLine.FindAllStringSubmatch(metrics, -1) {
		labels := map[string]string{}
		for _, label := range metricLabel.FindAllStringSubmatch(series[2], -1) {
			labels[label[1]] = script.Printable(label[2])
		}
		resource := strings.TrimSuffix(fmt.Sprintf("%s.%s.%s", labels["resource"], labels["version"], labels["group"]), ".")
		if series[1] == "apiserver_request_total" {
			count, _ := strconv.ParseFloat(series[3], 64)
			requests[resource] += count
		} else if api := (cluster.DeprecatedAPI{Resource: resource, RemovedIn: labels["removed_release"]}); api.RemovedIn != "" &&
			!slices.Contains(apis, api) {
			apis = append(apis, api)
		}
	}
	for i := range apis {
		// A watch is counted only when it ends.
		apis[i].Requests = max(1, int64(requests[apis[i].Resource]))
	}
	return apis
}
