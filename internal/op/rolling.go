package op

import "muster/cluster"

// KubeletService returns the service that runs the static pods of a host.
func KubeletService(h *cluster.Host) Service {
	return Service{Init: h.Pod.Kubelet.Init, Name: "kubelet"}
}

// AdminKubectl is kubectl on a kubeadm host.
func AdminKubectl() Kubectl {
	return Kubectl{Before: Argv{"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf"}}
}

// StopForProgram leaves a [cluster.Maintenance] on the host, and then stops its service.
// The service still starts at boot.
type StopForProgram struct {
	Service Service
	// Pods, if set, are ended afterwards, since they outlive their kubelet.
	Pods   *RestartPods
	Record cluster.Maintenance
}

func (o StopForProgram) Text() string {
	if o.Pods == nil {
		return o.Service.Stop().String()
	}
	return o.Service.Stop().String() + " " + o.Pods.Text()
}

// EndPods is [RestartPods] for a host whose kubelet is stopped. It waits until the processes have ended.
type EndPods RestartPods

func (o EndPods) Text() string { return RestartPods(o).Text() }

// RunProgram runs the program of --while-down on the operator's machine, and records
// its success on the host. It does not name the program, so no plan can choose one.
// A program that fails is [ErrBlocked].
type RunProgram struct {
	Address, Hostname string
	Record            cluster.Maintenance
}

func (o RunProgram) Text() string {
	return describe("on the machine that runs muster: the program that --while-down names, with %s; then systemd reloads its units",
		Argv{"MUSTER_ADDRESS=" + o.Address, "MUSTER_HOSTNAME=" + o.Hostname})
}

// Reboot reboots the host, unless Boot has ended already. If the init system says no, that is [ErrBlocked].
type Reboot struct {
	Init cluster.InitSystem
	Boot cluster.BootID
}

// Argv is the command.
func (o Reboot) Argv() Argv {
	if o.Init == cluster.OpenRC {
		return Argv{"reboot"}
	}
	return Argv{"systemctl", "reboot"}
}

func (o Reboot) Text() string { return o.Argv().String() }
