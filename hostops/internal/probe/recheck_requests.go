package probe

import (
	"maps"
	"reflect"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// An APIClient is how curl on a host reaches its own API server. Without a CertFile, it can only ask for /readyz.
type APIClient struct{ URL, CAFile, CertFile, KeyFile string }

func (c APIClient) request(name, path string, more ...string) request {
	argv := op.Argv{"--cacert", c.CAFile}
	if c.CertFile != "" {
		argv = append(argv, "--cert", c.CertFile, "--key", c.KeyFile)
	}
	return request{name, slices.Concat(argv, more, op.Argv{c.URL + path})}
}

// A request has the name under which a probe would report its reply, and its arguments of curl.
type request struct {
	name string
	argv op.Argv
}

type requests []request

// requests lists what a recheck asks of etcd and the API server, if it asks at all.
func (b *baseline) requests(h *cluster.Host) (all requests) {
	if !h.K0s.KeepsNoMember() {
		for name, r := range etcd.RecheckRequests(h.Etcd.Status.Version) {
			all = append(all, request{name, op.EtcdOn(h).Curl(r)[1:]})
		}
	}
	if b.API.URL == "" {
		return all
	}
	all = append(all, b.API.request("api-ready", "/readyz"))
	if b.API.CertFile == "" {
		return all
	}
	for _, path := range dryRuns {
		all = append(all, b.API.request("dry-run", path, "-H", "Content-Type: application/json", "-d", dryRunObject))
	}
	if node := h.Vitals.Node; node != nil {
		all = append(all, b.API.request("node", "/api/v1/nodes/"+node.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(b.Objects)) {
		all = append(all, b.API.request(name, b.Objects[name]))
	}
	return all
}

// curl makes all requests with one process, and one connection to each server.
func (all requests) curl() op.Argv {
	argv := op.Argv{"curl", "-q", "--fail-early"}
	for i, r := range all {
		if i > 0 {
			argv = append(argv, "--next")
		}
		argv = slices.Concat(argv, op.Argv{"-s", "-g", "--noproxy", "*", "-w", etcd.Between}, r.argv)
	}
	return argv
}

// agreeWith adds the replies to found under their own names, and reports whether they say what the last probe did.
// It brings the sizes of the host's database up to date.
func (all requests) agreeWith(h *cluster.Host, found script.Answers) bool {
	bodies := replies(found["replies"])
	if found["replies"].Exit != 0 || len(bodies) != len(all)+1 {
		return false
	}
	for i, r := range all {
		body := bodies[i]
		if first, second := found[r.name]; second {
			body = slices.Concat(first.Stdout, []byte(etcd.Between), body)
		}
		found[r.name] = script.Answer{Stdout: body}
	}
	return (!found.Has("status") || memberAgrees(&h.Etcd, etcd.Read(found))) && (!found.Has("api-ready") || apiServes(found))
}

func memberAgrees(then *cluster.Etcd, now cluster.Etcd) bool {
	// The index and the revision stay, since they are compared with those that the other members had then.
	now.Status.AppliedIndex, now.Status.Revision, now.Status.DBQuota = then.Status.AppliedIndex, then.Status.Revision, then.Status.DBQuota
	then.Status.DBSize, then.Status.DBSizeInUse = now.Status.DBSize, now.Status.DBSizeInUse
	return now.Linearizable && reflect.DeepEqual(now.Status, then.Status) && reflect.DeepEqual(now.Members, then.Members)
}

func apiServes(found script.Answers) bool {
	var now cluster.Host
	readAPI(&now, found)
	nodeIsReady := now.Vitals.Node == nil || now.Vitals.Node.Ready
	admitsWrites := now.Vitals.Serving.Rejection == "" && now.Vitals.Serving.Unknown == ""
	return found.Fact("api-ready") == "ok" && admitsWrites && nodeIsReady && len(now.Vitals.NotChecked) == 0
}
