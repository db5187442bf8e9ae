package lab

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	k0sBinary   = "/usr/local/bin/k0s"
	systemdUnit = "/etc/systemd/system/k0scontroller.service"
	openRCUnit  = "/etc/init.d/k0scontroller"
)

// Host is one practice controller.
type Host struct {
	// Address is the peer address that the host appears to have. It is from a
	// range kept for tests, and nothing ever connects to it.
	Address string

	cluster *Cluster
	spec    HostSpec
	// root is the folder that stands for the host's file system.
	root string
	port int
	// sshd and peer listen on loopback for as long as the fleet runs.
	sshd, peer net.Listener
	manner     atomic.Int32
	// alone is set once the host has founded a cluster of its own.
	alone atomic.Bool
	link  link

	// control is held while the service is being started or stopped.
	control sync.Mutex
	run     atomic.Pointer[run]
	starts  int
}

func (c *Cluster) newHost(spec HostSpec) (h *Host, err error) {
	spec.DataDir = cmp.Or(spec.DataDir, "/var/lib/k0s")
	h = &Host{cluster: c, spec: spec, Address: fmt.Sprintf("198.18.%d.%d", c.network%256, 11+len(c.all()))}
	h.root = filepath.Join(c.fleet.dir, "hosts", c.spec.Name, h.Address)
	if h.sshd, err = listen(); err != nil {
		return nil, err
	}
	if h.peer, err = listen(); err != nil {
		return nil, err
	}
	h.port = portOf(h.sshd)
	c.fleet.work.Go(h.serveSSH)
	c.fleet.work.Go(h.servePeers)
	return h, errors.Join(h.WriteFile("/etc/hostname", spec.Hostname+"\n"), h.boot())
}

func (h *Host) boot() error {
	name := strings.TrimSpace(h.readFile("/etc/hostname"))
	return errors.Join(h.SetHostname(name), h.WriteFile("/proc/sys/kernel/random/boot_id", rand.Text()+"\n"))
}

func listen() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") } //nolint:noctx // Binding does not block.

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port } //nolint:forcetypeassert // listen makes it.

func (h *Host) close() {
	_, _ = h.sshd.Close(), h.peer.Close()
	h.Stop()
}

// ID is the host as an inventory or a plan names it.
func (h *Host) ID() string { return fmt.Sprintf("127.0.0.1:%d", h.port) }

// Path is where a file of the host really is.
func (h *Host) Path(name string) string {
	return filepath.Join(h.root, filepath.FromSlash(path.Clean("/"+name)))
}

// WriteFile puts a file on the host, whole or not at all.
func (h *Host) WriteFile(name, content string) error {
	target := h.Path(name)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(target+"~", []byte(content), 0o644), os.Rename(target+"~", target))
}

// readFile gives "" for a file that is not there.
func (h *Host) readFile(name string) string {
	content, _ := os.ReadFile(h.Path(name))
	return string(content)
}

func (h *Host) exists(name string) bool {
	_, err := os.Stat(h.Path(name))
	return err == nil
}

func (h *Host) remove(names ...string) {
	for _, name := range names {
		_ = os.RemoveAll(h.Path(name))
	}
}

// Hostname is the kernel's.
func (h *Host) Hostname() string {
	return strings.TrimSuffix(h.readFile("/proc/sys/kernel/hostname"), "\n")
}

// SetHostname renames the host. A running k0s keeps the name it started with.
func (h *Host) SetHostname(name string) error {
	return h.WriteFile("/proc/sys/kernel/hostname", name+"\n")
}

// Configure writes k0s.yaml with the given type of storage. k0s accepts etcd and kine.
func (h *Host) Configure(storage string) error {
	return h.WriteFile("/etc/k0s/k0s.yaml", fmt.Sprintf(
		"apiVersion: k0s.k0sproject.io/v1beta1\nkind: ClusterConfig\nspec:\n  storage: {type: %s, etcd: {peerAddress: %s}}\n",
		storage, h.Address))
}

// bootLink is the file that is there while the service is enabled.
func (h *Host) bootLink() string {
	if h.spec.OpenRC {
		return "/etc/runlevels/default/k0scontroller"
	}
	return "/etc/systemd/system/multi-user.target.wants/k0scontroller.service"
}

// Enabled reports whether k0s would start at boot.
func (h *Host) Enabled() bool { return h.exists(h.bootLink()) }

// commandLine is what the service runs.
func (h *Host) commandLine() []string {
	for line := range strings.Lines(h.readFile(systemdUnit) + h.readFile(openRCUnit)) {
		if rest, ok := strings.CutPrefix(line, "ExecStart="); ok {
			return strings.Fields(rest)
		}
		if rest, ok := strings.CutPrefix(line, "command_args="); ok {
			return append([]string{k0sBinary}, strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(rest))...)
		}
	}
	return nil
}
