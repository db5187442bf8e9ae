package etcd

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

// curl fails with these before it connects, on files that it cannot read.
const (
	curlBadClientCert = 58
	curlBadCAFile     = 77
)

// withCurlOptions keeps curl from reading .curlrc, using a proxy, or running past the limit.
func withCurlOptions(curl op.Argv, limit time.Duration) op.Argv {
	options := op.Argv{"-q", "-sS", "-g", "--noproxy", "*", "-m", strconv.Itoa(int(limit.Seconds()))}
	return slices.Concat(curl[:1], options, curl[1:])
}

// probeRequests names the requests that probe.sh may make. It gets each as the
// input $NAME_request, and reports the reply as NAME.
var probeRequests = map[op.EtcdRequest]string{
	statusRequest:       "status",
	keyRequest:          "health",
	membersRequest:      "members",
	localMembersRequest: "local_members",
	originRequest:       "origin",
}

// Between ends each reply of a curl that makes several requests. JSON never has it.
const Between = "\x1e"

// ProbeInputs are the inputs of [ProbeScript].
func ProbeInputs() script.Inputs {
	inputs := script.Inputs{
		// JSON never has this control character.
		"between":     Between,
		"shared_body": strings.TrimSuffix(membersRequest.Body, "}") + "," + strings.TrimPrefix(originRequest.Body, "{"),
	}
	for request, name := range probeRequests {
		inputs[name+"_request"] = request.Path + " " + request.Body
	}
	return inputs
}

// recordedCaller answers from the replies that the probe script has fetched.
// The script makes the requests ahead of time so that a probe is one command.
func recordedCaller(found script.Answers) caller {
	return func(request op.EtcdRequest) ([]byte, error) {
		name := probeRequests[request]
		if reply, ok := found.Output(name); ok {
			return reply, nil
		}
		complaint := found[name].Complaint()
		// With -f, curl drops etcd's explanation, so this says what was tried.
		if request == membersRequest || request == keyRequest {
			complaint = "a linearizable read failed: " + complaint
		}
		return nil, errors.New(complaint)
	}
}

// curlComplaint is curl's own line. After a TLS error it goes on with general advice.
func curlComplaint(a script.Answer) string {
	for line := range strings.Lines(string(a.Stderr)) {
		if strings.HasPrefix(line, "curl: (") {
			return script.Printable(strings.TrimSpace(line))
		}
	}
	return a.Complaint()
}

// RecheckRequests are those that show a member of that version to be healthy, by the names under which [Read] looks for their replies.
func RecheckRequests(version string) map[string]op.EtcdRequest {
	requests := map[string]op.EtcdRequest{probeRequests[statusRequest]: statusRequest, probeRequests[membersRequest]: membersRequest}
	if beforeLinearizableLists.MatchString(version) {
		requests[probeRequests[keyRequest]] = keyRequest
	}
	return requests
}
