package probe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

const nodeLeases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"

// dryRuns begins with a Lease, which no policy may deny: every kubelet and every leader election needs one.
// A policy may rightly deny the ConfigMap. That only shows a webhook that cannot be called, and that leaves Leases out.
var dryRuns = []string{nodeLeases + "?dryRun=All", "/api/v1/namespaces/default/configmaps?dryRun=All"}

const dryRunObject = `{"metadata":{"generateName":"muster-dry-run-"}}`

// A webhook may take 30 s before the API server gives up and names it. Only a dry run that misses the short limit gets that long.
const (
	shortDryRun = 2 * time.Second
	longDryRun  = 35 * time.Second
)

func apiInputs(dryRun time.Duration) script.Inputs {
	inputs := script.Inputs{
		"origin_path": originPath, "node_leases": nodeLeases, "dry_runs": "", "dry_run_limit": strconv.Itoa(int(dryRun.Seconds())),
		"dry_run_object": dryRunObject,
	}
	if dryRun > 0 {
		inputs["dry_runs"] = strings.Join(dryRuns, "\n")
	}
	return inputs
}

// notFound is the exit status of a command that the host does not have.
const notFound = 127

var failingCheck = regexp.MustCompile(`\[-\]([\w./-]+)`)

// readAPI reads what api.sh found. The distribution has set Serving.AgeSeconds.
func readAPI(h *cluster.Host, found script.Answers) {
	readOrigin(&h.Etcd, found)
	v := &h.Vitals
	age := v.Serving.AgeSeconds
	v.Serving = cluster.Serving{}
	switch answer, asked := found["api-ready"]; {
	case !asked:
	case answer.Exit == 0:
		v.API = cluster.Ready
		readNode(h, found)
		readDryRun(v, found)
	case answer.Exit == notFound:
		v.API = cluster.ReadinessUnknown
		if string(answer.Stdout) == "ok" {
			v.NotChecked = append(v.NotChecked, "its Node, and whether writes are admitted, since it has no kubectl")
		} else {
			v.Serving.Unknown = "whether its API server is ready, since it has no kubectl and curl could not ask; install kubectl there"
		}
	default:
		v.API = cluster.NotReady
		v.Serving.AgeSeconds = age
		for _, match := range failingCheck.FindAllSubmatch(slices.Concat(answer.Stdout, answer.Stderr), -1) {
			v.Serving.Failing = append(v.Serving.Failing, script.Printable(string(match[1])))
		}
		if len(v.Serving.Failing) == 0 {
			v.Serving.Problem = logs.Quote(answer.Complaint())
		}
	}
}

func replies(answer script.Answer) [][]byte { return bytes.Split(answer.Stdout, []byte(etcd.Between)) }

// complaintIn returns the message of a Status, or what kubectl has printed in its place. It is empty for any other object.
func complaintIn(reply []byte) string {
	var status struct {
		Kind    string `json:"kind"`
		Message string `json:"message"`
	}
	if decode(reply, &status) != nil {
		return cmp.Or(script.LastLine(reply), "it gave no answer")
	}
	if status.Kind != "Status" {
		return ""
	}
	return status.Message
}

var objectBegins = regexp.MustCompile(`(?ms)^\{.*`)

// decode passes over the warnings that kubectl prints before an object.
func decode[T any](reply []byte, object *T) error {
	return json.Unmarshal(objectBegins.Find(reply), object)
}

func dryRunTimedOut(found script.Answers) bool {
	exit := found["dry-run"].Exit
	return exit == network.CurlTimedOut || exit == script.Killed
}

var (
	cannotAdmit = regexp.MustCompile(`failed calling webhook|Internal error occurred|Timeout: `)
	denied      = regexp.MustCompile(`denied (the )?request`)
)

func readDryRun(v *cluster.Vitals, found script.Answers) {
	answer, asked := found["dry-run"]
	if !asked {
		return
	}
	if v.Serving.Unknown = ""; dryRunTimedOut(found) {
		v.Serving.Unknown = "whether writes are admitted, since the dry run was slow"
		return
	}
	all := replies(answer)
	for i, reply := range all[:min(len(all), len(dryRuns))] {
		if complaint := complaintIn(reply); cannotAdmit.MatchString(complaint) || i == 0 && denied.MatchString(complaint) {
			v.Serving.Rejection = logs.Quote(complaint)
			return
		}
	}
	if complaint := complaintIn(all[0]); complaint != "" {
		v.Serving.Unknown = "whether writes are admitted, since the dry run ended with: " + logs.Quote(complaint)
	}
}

type node struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Status struct {
		Conditions []struct {
			Type      string    `json:"type"`
			Status    string    `json:"status"`
			Reason    string    `json:"reason"`
			Message   string    `json:"message"`
			Heartbeat time.Time `json:"lastHeartbeatTime"`
		} `json:"conditions"`
		Info struct {
			BootID  cluster.BootID `json:"bootID"`
			Kubelet string         `json:"kubeletVersion"`
		} `json:"nodeInfo"`
	} `json:"status"`
}

type lease struct {
	Spec struct {
		Renewed time.Time `json:"renewTime"`
	} `json:"spec"`
}

func readNode(h *cluster.Host, found script.Answers) {
	if !found.Has("node") {
		return
	}
	all := append(replies(found["node"]), nil)
	kubelet := h.Service
	if h.Pod.Kubelet.Init != "" {
		kubelet = h.Pod.Kubelet
	}
	status := &cluster.NodeStatus{Name: found.Fact("node-name"), Why: "it has no condition Ready", KubeletSeconds: kubelet.AgeSeconds}
	switch complaint := complaintIn(all[0]); {
	case strings.HasSuffix(complaint, "not found"):
		status.Missing = true
		status.Why = ""
	case complaint != "":
		h.Vitals.NotChecked = append(h.Vitals.NotChecked, "its Node, since the API answered: "+logs.Quote(complaint))
		return
	}
	// What cannot be decoded stays zero, and so is neither ready nor current.
	var n node
	var l lease
	_ = decode(all[0], &n)
	_ = decode(all[1], &l)
	// The kubelet writes the time of its own host into the Lease and the conditions.
	started := h.Vitals.Time.Add(-time.Duration(kubelet.AgeSeconds) * time.Second)
	for _, c := range n.Status.Conditions {
		if c.Type == "Ready" {
			status.Posted = c.Heartbeat.After(started)
			status.Ready = c.Status == "True"
			status.Why = logs.Quote(c.Reason + ": " + c.Message)
		}
	}
	if status.Ready {
		status.Why = ""
	}
	status.Version = script.Printable(n.Status.Info.Kubelet)
	status.Cordoned = n.Metadata.Annotations[op.CordonMark] != ""
	status.Current = kubelet.Start != "" && n.Status.Info.BootID == h.Boot.ID && l.Spec.Renewed.After(started)
	h.Vitals.Node = status
}
