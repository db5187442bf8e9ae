package testbed

import (
	"bytes"
	_ "embed"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

//go:embed machine_boot.sh
var bootScript string

// rebootStatus is how systemd-nspawn exits when the machine asks to be booted again.
const rebootStatus = 133

// Machine is a host that boots Debian under systemd-nspawn, with systemd,
// journald, logind and sshd. It shares only the kernel and Dir, which it cannot write.
type Machine struct {
	*Host
	disk, link, mac string
	cgroups         []string
	// owner is the test with which the machine ends. The site may have gone on to a subtest.
	owner testing.TB
	// off is closed once the machine has powered off.
	off chan struct{}
}

// Machine installs and boots a machine. User ops has sudo without a password.
func (s *Site) Machine(name string) *Machine {
	s.tb.Helper()
	host, link := s.newHost(name)
	m := &Machine{Host: host, disk: s.Path(host.Address), link: link, mac: fmt.Sprintf("02:00:00:00:%02x:%02x", s.subnet, len(s.hosts))}
	m.owner = s.tb
	m.processOne = m.systemd
	var err error
	if m.cgroups, err = newCgroups(inheritedCgroups(), link); err != nil {
		s.tb.Fatal(err)
	}
	s.Sh("ssh-keygen -q -t ed25519 -N '' -f " + m.disk + ".key")
	s.tb.Cleanup(m.PowerOff)
	m.EmptyDisk()
	m.PowerOn()
	m.trust()
	return m
}

// EmptyDisk gives a machine that is off a newly installed system, with its first
// name and its host key.
func (m *Machine) EmptyDisk() {
	m.site.tb.Helper()
	m.site.Sh(fmt.Sprintf(`rm -rf %[1]s
		mkdir -p %[1]s/changes/etc/ssh %[1]s/work %[1]s/root %[1]s/srv
		cp -a %[2]s/var %[1]s/var
		cd %[1]s/changes/etc
		echo %[3]s >hostname
		echo '127.0.0.1 localhost' >hosts
		# A user's own systemd would start at each login, and cost more than the command.
		mkdir -p systemd/system
		ln -s /dev/null systemd/system/user@.service
		install -m 644 %[4]s ssh/operator.pub
		cp -p %[1]s.key ssh/ssh_host_ed25519_key
		cp -p %[1]s.key.pub ssh/ssh_host_ed25519_key.pub`, m.disk, systemDir(), m.Name, m.site.Path("id.pub")))
}

// PowerOn boots the machine, and returns once sshd listens. From then on it
// comes back by itself from a reboot.
func (m *Machine) PowerOn() {
	m.site.tb.Helper()
	m.off = make(chan struct{})
	go func() {
		defer close(m.off)
		for again := true; again; {
			again = m.boot() == rebootStatus
		}
	}()
	m.awaitBoot("")
}

func (m *Machine) boot() int {
	args := []string{"--net", "--mount", "sh", "-c", bootScript, "boot", systemDir(), m.disk, Dir(), m.Address, m.link, m.mac}
	boot := exec.Command("unshare", append(args, m.cgroups...)...)
	boot.Env = []string{"PATH=" + hostPath}
	said, _ := boot.CombinedOutput()
	if boot.ProcessState.ExitCode() != rebootStatus && len(said) > 0 && !bytes.Contains(said, []byte("terminated by signal KILL")) {
		m.owner.Logf("%s: %s", m.Name, said)
	}
	return boot.ProcessState.ExitCode()
}

// BootID is new after each boot.
func (m *Machine) BootID() string { return m.Sh("cat /proc/sys/kernel/random/boot_id") }

// awaitBoot waits for a boot with another ID than the given one.
func (m *Machine) awaitBoot(before string) {
	m.site.tb.Helper()
	m.site.Until(func() string {
		id, err := m.Try("systemctl -q is-active multi-user.target; cat /proc/sys/kernel/random/boot_id")
		if err != nil || id == before {
			return fmt.Sprintf("%s has not booted: %v", m.Name, err)
		}
		// An ARP request from while the machine was off can still fail the first connection.
		conn, err := net.DialTimeout("tcp", net.JoinHostPort(m.Address, "22"), time.Second)
		if err != nil {
			return err.Error()
		}
		_ = conn.Close()
		return ""
	})
}

// Reboot stops the services in order, and returns once the machine is back.
func (m *Machine) Reboot() {
	m.site.tb.Helper()
	before := m.BootID()
	// The command may itself be ended by the shutdown.
	_, _ = m.Try("systemctl reboot")
	m.awaitBoot(before)
}

// PowerOff pulls the plug: every process ends at once, and the address stops answering.
func (m *Machine) PowerOff() {
	if m.off == nil {
		return
	}
	for {
		// The link goes first, so that no peer sees the connections close.
		_ = exec.Command("ip", "link", "set", m.link, "down").Run()
		if pid, err := m.systemd(); err == nil {
			_ = exec.Command("kill", "-KILL", strconv.Itoa(pid)).Run()
		}
		select {
		case <-m.off:
			return
		case <-time.After(time.Second):
		}
	}
}

// systemd finds the machine's process 1, which is another after each boot.
func (m *Machine) systemd() (int, error) {
	child, err := output(exec.Command("sh", "-c", `pgrep -x systemd -P "$(cat "$0")"`, filepath.Join(m.disk, "nspawn.pid")))
	if err != nil {
		return 0, fmt.Errorf("%s is not running: %w", m.Name, err)
	}
	return strconv.Atoi(child)
}

// ProcessorTime is what all the machine's processes have used so far, by its cgroup v2.
func (m *Machine) ProcessorTime() time.Duration {
	m.site.tb.Helper()
	usage := m.site.Sh("cat " + strings.Join(m.cgroups, "/cpu.stat ") + "/cpu.stat 2>/dev/null | sed -n 's/^usage_usec //p'")
	used, err := time.ParseDuration(usage + "us")
	if err != nil {
		m.site.tb.Fatal(err)
	}
	return used
}
