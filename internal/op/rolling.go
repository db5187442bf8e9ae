package op

import (
	"fmt"
	"path"
	"strings"

	"muster/cluster"
)

// KeptFolder has a folder for each plan, with copies of the files from before its program.
const KeptFolder = "/var/lib/muster/before-program"

// KeptBrokenFolder takes those copies if the controller did not serve then. So the newest in KeptFolder always worked.
const KeptBrokenFolder = "/var/lib/muster/before-undo"

// Kept names the files that are copied before a program runs, and their folder. No two have the same base name.
type Kept struct {
	Files  []string
	Folder string
}

// StopForProgram copies the files, leaves a [cluster.Maintenance] on the host, and then stops its service.
// The service still starts at boot.
type StopForProgram struct {
	Service Service
	// Pods, if set, are ended afterwards, since they outlive their kubelet.
	Pods   *RestartPods
	Record cluster.Maintenance
	Kept   Kept
	// Version is recorded too, if it is known, since the program may replace the binary.
	Version string
}

func (o StopForProgram) Text() string {
	then := describe("copies of")
	if o.Pods != nil {
		then = o.Pods.Text() + "; copies of"
	}
	return fmt.Sprintf("%s %s %s go to %s/TIME first", o.Service.Stop(), then, strings.Join(o.Kept.Files, ", "), path.Dir(o.Kept.Folder))
}

// EndPods is [RestartPods] for a host whose kubelet is stopped. It waits until the processes have ended.
type EndPods RestartPods

func (o EndPods) Text() string { return RestartPods(o).Text() }

// RunProgram runs the program of --while-down on the operator's machine, and records
// its success on the host. It has no path, so no plan can choose a program.
// A program that fails is [ErrBlocked].
type RunProgram struct {
	Address, Hostname string
	Record            cluster.Maintenance
	// Kept loses each copy of a file that the program has left as it was.
	Kept Kept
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
