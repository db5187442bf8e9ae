package op

import (
	"strings"

	"muster/cluster"
)

// Service is a service of a host's init system.
type Service struct {
	Init cluster.InitSystem
	Name string
	// NoBlock keeps systemctl from waiting until the service says that it is ready.
	NoBlock bool
}

// K0sService returns the service that runs k0s on a host.
func K0sService(h *cluster.Host) Service {
	if h.Worker {
		return Service{Init: h.Service.Init, Name: "k0sworker"}
	}
	return Service{Init: h.Service.Init, Name: "k0scontroller"}
}

// KubeletService returns the service that runs the static pods of a host.
func KubeletService(h *cluster.Host) Service {
	return Service{Init: h.Pod.Kubelet.Init, Name: "kubelet"}
}

// Restart also starts a service that is stopped.
func (s Service) Restart() Argv { return s.control("restart") }

// Stop does not keep the service from starting at boot.
func (s Service) Stop() Argv { return s.control("stop") }

func (s Service) control(verb string) Argv {
	if s.Init == cluster.OpenRC {
		return Argv{"rc-service", s.Name, verb}
	}
	if s.NoBlock {
		return Argv{"systemctl", verb, "--no-block", s.Name}
	}
	return Argv{"systemctl", verb, s.Name}
}

// Enable has the service start at boot.
func (s Service) Enable() Argv {
	if s.Init == cluster.OpenRC {
		return Argv{"rc-update", "add", s.Name}
	}
	return Argv{"systemctl", "enable", s.Name}
}

// Disable keeps the service from starting at boot.
func (s Service) Disable() Argv {
	if s.Init == cluster.OpenRC {
		return Argv{"rc-update", "del", s.Name}
	}
	return Argv{"systemctl", "disable", s.Name}
}

// UnitFile is where an installer puts the service's definition.
func (s Service) UnitFile() string {
	if s.Init == cluster.OpenRC {
		return "/etc/init.d/" + s.Name
	}
	return "/etc/systemd/system/" + s.Name + ".service"
}

// ServiceSeconds limits a command of the init system. It is above the 90 s that systemd gives a unit to stop.
const ServiceSeconds = 120

// Restart restarts a service that runs. The command does not wait for it to come up.
type Restart struct{ Service Service }

func (o Restart) Commands() []Argv { return []Argv{o.Service.Restart()} }

func (Restart) Seconds() int { return ServiceSeconds }

func (o Restart) Text() string { return inOrder(o.Commands()...) }

// Start is a [Restart] of a controller whose etcd is down. It may not come up
// until others are started too, so nothing waits for it.
type Start struct{ Restart }

// Stop stops a service and keeps it from starting at boot.
type Stop struct {
	Service Service
	// Stopped and Disabled leave out a command whose work is done, and which OpenRC would fail.
	Stopped, Disabled bool
	// StaysEnabled leaves the start at boot as it is.
	StaysEnabled bool
	// Pods, if set, are ended afterwards, since they outlive their kubelet.
	Pods *EndPods
	// For is set if the same run is to bring the controller back. The host then gets the record of an unfinished run.
	For cluster.Work
}

func (o Stop) Commands() (commands []Argv) {
	if !o.Stopped {
		commands = append(commands, o.Service.Stop())
	}
	if !o.Disabled && !o.StaysEnabled {
		commands = append(commands, o.Service.Disable())
	}
	return commands
}

func (Stop) Seconds() int { return ServiceSeconds }

// Text has both commands, since the service may be in another state by then.
func (o Stop) Text() string {
	text := inOrder(Stop{Service: o.Service, StaysEnabled: o.StaysEnabled}.Commands()...)
	if o.Pods != nil {
		text += " " + o.Pods.Text()
	}
	return text
}

// Resume undoes a [Stop].
type Resume struct {
	Service Service
	// Enabled and Running leave out a command whose work is done.
	Enabled, Running bool
}

func (o Resume) Commands() (commands []Argv) {
	if !o.Enabled {
		commands = append(commands, o.Service.Enable())
	}
	if !o.Running {
		commands = append(commands, o.Service.Restart())
	}
	return commands
}

func (Resume) Seconds() int { return ServiceSeconds }

func (o Resume) Text() string { return inOrder(Resume{Service: o.Service}.Commands()...) }

// PIDOf returns the first part of a process's ID, which reads PID@START.
func PIDOf(process cluster.StartID) string {
	pid, _, _ := strings.Cut(string(process), "@")
	return pid
}

// KillEtcd ends an etcd that is hung. Service is set where nothing else would start it again.
type KillEtcd struct {
	Process cluster.StartID
	Service Service
}

func (o KillEtcd) Commands() []Argv {
	// Only the shell is sure to have kill. The PID must be above 1, since 0 means a process group and 1 is init.
	commands := []Argv{{"sh", "-c", `[ "$0" -gt 1 ] && kill -KILL "$0"`, PIDOf(o.Process)}}
	if o.Service.Name != "" {
		commands = append(commands, o.Service.Restart())
	}
	return commands
}

func (KillEtcd) Seconds() int { return ServiceSeconds }

func (o KillEtcd) Text() string { return inOrder(o.Commands()...) }
