package plays

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

func snapshotCommand(r *roll, step Step) string {
	h := r.obs.Host(step.Host)
	if h.Etcd.Access != cluster.AccessCurl {
		return k0sCommand(h, "backup", "--save-path", "-") + " | tar -xzO etcd-snapshot.db >" + shellescape.Quote(step.Path)
	}
	return etcdCommand(h, "/v3/maintenance/snapshot", "{}") + " # decoded into " + step.Path
}

func moveLeaderCommand(r *roll, step Step) string {
	body := `{"targetID":"ITS-NEW-ID"}`
	if id := r.memberAt(step.Helper).ID; slices.Contains(step.Before.IDs(), id) {
		body = fmt.Sprintf(`{"targetID":"%d"}`, uint64(id))
	}
	return etcdCommand(r.obs.Host(step.Host), "/v3/maintenance/transfer-leadership", body)
}

func removalCommand(r *roll, step Step) string {
	h := r.obs.Host(step.Host)
	if step.PeerAddress == "" {
		return etcdCommand(h, "/v3/cluster/member/remove", fmt.Sprintf(`{"ID":"%d"}`, uint64(step.MemberID)))
	}
	return k0sCommand(h, "etcd", "leave", "--peer-address", step.PeerAddress)
}

func restartCommand(r *roll, step Step) string {
	if r.obs.Host(step.Host).Service.Init == cluster.OpenRC {
		return "rc-service k0scontroller restart"
	}
	return "systemctl restart k0scontroller"
}

func stopCommand(r *roll, step Step) string {
	if r.obs.Host(step.Host).Service.Init == cluster.OpenRC {
		return "rc-service k0scontroller stop && rc-update del k0scontroller"
	}
	return "systemctl stop k0scontroller && systemctl disable k0scontroller"
}

func deleteCommand(r *roll, step Step) string {
	return kubectlCommand(r.obs.Host(step.Host), "delete", "--raw", step.Resource.Kind.Path(step.Resource.Name))
}

func setAsideCommand(r *roll, step Step) string {
	paths := pathsToSetAside(r, step)
	if len(paths) == 0 {
		return "# nothing, unless a failed join has left data by then"
	}
	return "# renamed, with .muster-TIME added: " + shellescape.QuoteCommand(paths)
}

func setHostnameCommand(r *roll, step Step) string {
	command := "hostnamectl set-hostname " + step.Return.Hostname
	if paths := setHostnameArgs(r, step); len(paths) > 0 {
		command += " # and set aside, if there: " + shellescape.QuoteCommand(paths)
	}
	return command
}

func drainCommand(r *roll, step Step) string {
	return kubectlCommand(r.obs.Host(step.Host), drainArgs(r, step)...)
}

func uncordonCommand(r *roll, step Step) string {
	return kubectlCommand(r.obs.Host(step.Host), "uncordon", step.Resource.Name) + " # unless it was cordoned before"
}

func revokeTokenCommand(r *roll, step Step) string {
	return k0sCommand(r.obs.Host(step.Host), "token", "invalidate", "ITS-ID")
}

func removeNewcomerCommand(r *roll, step Step) string {
	return etcdCommand(r.obs.Host(step.Host), "/v3/cluster/member/remove", `{"ID":"ITS-NEW-ID"}`)
}

// described is the command of a step that is no single one.
func described(text string) func(*roll, Step) string {
	return func(*roll, Step) string { return "# " + text }
}

func k0sCommand(h *cluster.Host, args ...string) string {
	return shellescape.QuoteCommand(append(append([]string{h.K0s.Binary}, args...), "--data-dir", h.K0s.DataDir))
}

func kubectlCommand(h *cluster.Host, args ...string) string {
	if h.Distribution == cluster.OpenShift {
		return shellescape.QuoteCommand(append([]string{"oc", "--kubeconfig=" + h.Pod.Kubeconfig}, args...))
	}
	return k0sCommand(h, append([]string{"kubectl"}, args...)...)
}

func etcdCommand(h *cluster.Host, path, body string) string {
	e := h.Etcd
	if e.Access != cluster.AccessCurl {
		return strings.Join([]string{"# by etcd's client, through an SSH forward:", path, body}, " ")
	}
	return shellescape.QuoteCommand([]string{"curl", "--cacert", e.CAFile, "--cert", e.CertFile, "--key", e.KeyFile, e.Endpoint + path, "-d", body})
}
