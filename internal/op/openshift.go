package op

import "muster/cluster"

// OCOn returns oc as the probe of an OpenShift master found it.
func OCOn(h *cluster.Host) Kubectl {
	return Kubectl{Before: Argv{"oc", "--kubeconfig=" + h.Pod.Kubeconfig}}
}

// SaveMachine writes a copy of a Machine to a file on the host, under a new name
// and without what ties it to its instance. It is [Harmless], and any failure is [ErrBlocked].
type SaveMachine struct {
	Kubectl                Kubectl
	Machine, NewName, Path string
}

// Argv is the command that reads the Machine.
func (o SaveMachine) Argv() Argv {
	return o.Kubectl.Argv("get", "--raw", cluster.KindMachine.Path(o.Machine))
}

func (o SaveMachine) Text() string {
	return o.Argv().String() + " " + describe("renamed, without status, providerID and hooks, into %s", Argv{o.Path})
}

// RestoreFile writes a file as a machine config has it. The content is fetched
// from Source at that moment, since it may hold secrets and a plan must not. A
// failure to fetch it is [ErrDeclined].
type RestoreFile struct {
	Source       cluster.HostID
	Kubectl      Kubectl
	Config, Path string
}

func (o RestoreFile) Text() string {
	return describe("write %s as %s has it, keeping the old one beside it as a hidden file", Argv{o.Path}, o.Config)
}

// ForceReboot has the machine-config daemon apply its config anew and reboot the node.
type ForceReboot struct{}

func (ForceReboot) Commands() []Argv { return []Argv{{"touch", "/run/machine-config-daemon-force"}} }

func (ForceReboot) Seconds() int { return 15 }

func (o ForceReboot) Text() string { return inOrder(o.Commands()...) }
