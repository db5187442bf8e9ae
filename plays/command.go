package plays

import (
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"muster/cluster"
)

// commandOf writes a step as a person would type it on the step's host, as root.
func (r *roll) commandOf(step Step) string {
	h := r.obs.Host(step.Host)
	switch step.Action {
	case ActionSnapshot:
		if h.Etcd.Access != cluster.AccessCurl {
			return k0sCommand(h, "backup", "--save-path", "-") + " | tar -xzO etcd-snapshot.db >" + shellescape.Quote(step.Path)
		}
		return etcdCommand(h, "/v3/maintenance/snapshot", "{}") + " # decoded into " + step.Path
	case ActionMoveLeader:
		return etcdCommand(h, "/v3/maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":"%d"}`, uint64(step.Successor)))
	case ActionRemoveMember:
		if step.PeerAddress == "" {
			return etcdCommand(h, "/v3/cluster/member/remove", fmt.Sprintf(`{"ID":"%d"}`, uint64(step.MemberID)))
		}
		return k0sCommand(h, "etcd", "leave", "--peer-address", step.PeerAddress)
	case ActionRestart, ActionStart:
		if h.Service.Init == cluster.OpenRC {
			return "rc-service k0scontroller restart"
		}
		return "systemctl restart k0scontroller"
	case ActionStop:
		if h.Service.Init == cluster.OpenRC {
			return "rc-service k0scontroller stop && rc-update del k0scontroller"
		}
		return "systemctl stop k0scontroller && systemctl disable k0scontroller"
	case ActionDeleteObject:
		return k0sCommand(h, "kubectl", "delete", "--raw", step.Kind.Path(step.Name))
	default:
		return ""
	}
}

func k0sCommand(h *cluster.Host, args ...string) string {
	return shellescape.QuoteCommand(append(append([]string{h.K0s.Binary}, args...), "--data-dir", h.K0s.DataDir))
}

func etcdCommand(h *cluster.Host, path, body string) string {
	e := h.Etcd
	if e.Access != cluster.AccessCurl {
		return strings.Join([]string{"# by etcd's client, through an SSH forward:", path, body}, " ")
	}
	return shellescape.QuoteCommand([]string{"curl", "--cacert", e.CAFile, "--cert", e.CertFile, "--key", e.KeyFile, e.Endpoint + path, "-d", body})
}
