package testbed

import (
	"bufio"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

//go:embed host.sh
var hostScript string

const hostPath = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Host is a machine of its own, as far as its processes can tell.
type Host struct {
	Name, Address string
	site          *Site
	// processOne gives the ID of the host's process 1, as the tests see it.
	processOne func() (int, error)
}

// newHost takes the site's next address, and names the link that leads to it.
func (s *Site) newHost(name string) (h *Host, link string) {
	h = &Host{Name: name, Address: fmt.Sprintf("10.99.%d.%d", s.subnet, 11+len(s.hosts)), site: s}
	s.hosts = append(s.hosts, h)
	return h, fmt.Sprintf("v%d-%d", s.subnet, len(s.hosts))
}

// Hosts lists the site's hosts and machines.
func (s *Site) Hosts() []*Host { return s.hosts }

// Host starts a light host, which has this machine's programs and no init system.
// Its sshd is not running yet, so that it can be configured first. User ops has
// sudo without a password.
func (s *Site) Host(name string) *Host {
	s.tb.Helper()
	h, link := s.newHost(name)
	init := exec.Command("unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		"sh", "-c", hostScript, "init", name, s.Path(h.Address), s.Path("id.pub"))
	init.Stderr = os.Stderr
	said, err := init.StdoutPipe()
	if err == nil {
		err = init.Start()
	}
	if err != nil {
		s.tb.Fatal(err)
	}
	s.tb.Cleanup(func() {
		_ = init.Process.Kill()
		_ = init.Wait()
	})
	if line, err := bufio.NewReader(said).ReadString('\n'); line != "ready\n" {
		s.tb.Fatalf("host %s did not start: %q, %v", name, line, err)
	}
	pid := s.Sh("pgrep -P " + strconv.Itoa(init.Process.Pid))
	h.processOne = func() (int, error) { return strconv.Atoi(pid) }
	s.Sh(fmt.Sprintf("ip link add %s type veth peer name eth0 netns %s; ip link set %[1]s master hub up", link, pid))
	h.Sh(fmt.Sprintf("ip addr add %s/16 dev eth0; ip link set eth0 up", h.Address))
	return h
}

// Serve starts sshd with further lines of configuration, and records its key.
func (h *Host) Serve(config ...string) *Host {
	h.site.tb.Helper()
	h.Write("/etc/ssh/sshd_config", strings.Join(append(config, h.Sh("cat /etc/ssh/sshd_config")), "\n")+"\n")
	h.Sh("/usr/sbin/sshd -E /var/log/sshd.log; until [ -s /run/sshd.pid ]; do sleep 0.02; done")
	h.trust()
	return h
}

func (h *Host) trust() { h.site.Sh(fmt.Sprintf("echo '%s %s' >>known_hosts", h.Address, h.Key())) }

// Key is the host's ed25519 key, as in known_hosts.
func (h *Host) Key() string { return h.Sh("cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub") }

// Command prepares a script to run as root on the host, without SSH.
func (h *Host) Command(script string) *exec.Cmd {
	pid, err := h.processOne()
	command := exec.Command("nsenter", "--target", strconv.Itoa(pid), "--all", "sh", "-ec", script)
	command.Env = []string{"PATH=" + hostPath, "HOME=/root"}
	if err != nil {
		command.Err = err
	}
	return command
}

// Try runs a script as root on the host.
func (h *Host) Try(script string) (string, error) { return output(h.Command(script)) }

// Sh is Try, and fails the test if the script fails.
func (h *Host) Sh(script string) string {
	h.site.tb.Helper()
	out, err := h.Try(script)
	if err != nil {
		h.site.tb.Fatalf("on %s: %v", h.Name, err)
	}
	return out
}

// Write puts a file on the host. One that begins with #! is made executable.
func (h *Host) Write(path, content string) {
	h.site.tb.Helper()
	mode := "644"
	if strings.HasPrefix(content, "#!") {
		mode = "755"
	}
	command := h.Command(fmt.Sprintf("install -D -m %s /dev/stdin %s", mode, path))
	command.Stdin = strings.NewReader(content)
	if _, err := output(command); err != nil {
		h.site.tb.Fatal(err)
	}
}
