package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"muster/agent"
	"muster/internal/testbed"
)

const fakeVersion = "v1.35.5+k0s.0"

// withK0s gives a host a stopped k0s on kine, whose version only root can read.
func withK0s(h *testbed.Host) *testbed.Host {
	h.Write("/usr/local/bin/k0s", "#!/bin/sh\n[ \"$(id -u)\" = 0 ] && [ \"$1\" = version ] && echo "+fakeVersion+"\n")
	h.Write("/usr/bin/systemctl", "#!/bin/sh\nprintf 'LoadState=loaded\\nActiveState=inactive\\n'\n")
	h.Write("/etc/k0s/k0s.yaml", "spec: {storage: {type: kine}}\n")
	return h
}

// reads audits the hosts, and wants each read as root or, where want has text
// for it, to fail with that text.
func (s site) reads(hosts []string, args []string, want ...string) testbed.Run {
	s.t.Helper()
	s.Inventory(hosts...)
	run := s.Muster(append([]string{"audit", "-o", "json", "--log-level", "trace"}, args...)...)
	s.check(run, want...)
	return run
}

func (s site) check(run testbed.Run, want ...string) {
	s.t.Helper()
	for i, h := range testbed.Decode[agent.Audit](s.Site, run).Clusters[0].Hosts {
		if failure := append(want, make([]string, i+1)...)[i]; failure == "" &&
			h.Version != fakeVersion || !strings.HasPrefix(h.Error, failure) {
			s.t.Errorf("host %d is %+v, want the error %q", i+1, h, failure)
		}
	}
}

// bothWays tries one host through the native transport and through OpenSSH.
func (s site) bothWays(address string, want ...string) {
	s.t.Helper()
	s.reads([]string{address}, nil, want...)
	s.reads([]string{"openSSH: {address: " + address + "}"}, nil, want...)
}

func (s site) configure(lines string) {
	s.Write("ssh_config", lines+"\nHost *\n"+s.Sh("sed '1,/^Host \\*$/d' ssh_config | grep . || cat ssh_config"))
}

func TestSSHAnyLoginShellAnyShAndAChattyProfile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := withK0s(s.Host("a"))
	h.Write("/etc/banner", "\x1b[31mAuthorised users only\n")
	h.Serve("Banner /etc/banner")
	chatter := `printf '\033]0;title\007{"members":{}}'`
	for _, profile := range []string{".bashrc", ".cshrc", ".config/fish/config.fish"} {
		h.Write("/home/ops/"+profile, chatter+"\n")
	}
	h.Sh("chown -R ops /home/ops; mkdir /usr/box; busybox --install -s /usr/box")
	for _, shell := range []string{"/usr/bin/fish", "/usr/bin/tcsh", "/usr/box/ash", "/bin/bash"} {
		h.Sh("usermod -s " + shell + " ops")
		s.bothWays(h.Address)
	}
	h.Sh("ln -sf bash /usr/bin/sh")
	s.bothWays(h.Address)
	h.Sh("for p in sh timeout tr cat grep head id ip; do ln -sf /usr/bin/busybox /usr/bin/$p; done")
	s.bothWays(h.Address)
	h.Sh("usermod -s /usr/sbin/nologin ops")
	s.bothWays(h.Address, "garbled: logged in, but the host did not run the script")
}

func TestSSHEveryWayToRoot(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := withK0s(s.Host("a")).Serve()
	s.reads([]string{"root@" + h.Address}, nil)
	h.Write("/etc/sudoers.d/path", "Defaults secure_path=\"/usr/bin:/bin\"\n")
	s.bothWays(h.Address)

	h.Write("/etc/sudoers.d/tty", "Defaults requiretty\n")
	for _, shell := range []string{"/usr/bin/fish", "/usr/bin/tcsh", "/bin/bash"} {
		h.Sh("usermod -s " + shell + " ops")
		s.bothWays(h.Address)
	}

	const password = `pa'ss $word`
	h.Write("/tmp/account", "ops:"+password+"\n")
	h.Write("/etc/sudoers.d/ops", "Defaults logfile=/var/log/sudo.log, timestamp_timeout=0\nops ALL=(ALL) ALL\n")
	h.Sh("chpasswd </tmp/account")
	s.Write("password", password+"\r\n")
	s.Write("wrong", "wrong\n")
	for range 2 {
		s.bothWays(h.Address, "sudo: cannot become root: sudo: a password is required")
		if run := s.reads([]string{h.Address},
			[]string{"--sudo-password-file", "password"}); strings.Contains(run.String()+h.Sh("cat /var/log/sudo.log"), "$word") {
			t.Error("the password is in a log or an argument list")
		}
		h.Sh("rm -f /etc/sudoers.d/tty")
	}
	s.reads([]string{h.Address}, []string{"--sudo-password-file", "wrong"}, "sudo: sudo did not accept the password")

	h.Sh("rm /usr/bin/sudo")
	s.bothWays(h.Address, "sudo: cannot become root: there is no sudo")
	h.Write("/etc/doas.conf", "permit nopass ops\n")
	s.bothWays(h.Address)

	s.Inventory("localhost: true")
	s.check(s.Finish(h.Command(fmt.Sprintf("%s audit -o json -i %s", testbed.Muster(), s.Path("fleet.yaml")))))
}

func TestSSHHostKeysAreDecidedAsOpenSSHDecides(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := withK0s(s.Host("a"))
	s.Sh("for k in authority other; do ssh-keygen -q -t ed25519 -N '' -f $k; done")
	// The host has other keys and a certificate, and only its plain ed25519 key is on record.
	h.Sh(fmt.Sprintf("ssh-keygen -A; ssh-keygen -q -s %s -h -I a -n %s /etc/ssh/ssh_host_ed25519_key.pub", s.Path("authority"), h.Address))
	h.Serve("HostCertificate /etc/ssh/ssh_host_ed25519_key-cert.pub", "Port 22", "Port 2222")
	own, authority, other := h.Address+" "+h.Key(), s.Sh("cat authority.pub"), s.Sh("cat other.pub")
	for _, c := range [][2]string{
		{"not a line at all\n" + own, ""},
		{"10.99.*,!10.99.0.1 " + h.Key(), ""},
		{"@cert-authority 10.99.* " + authority, ""},
		{"@cert-authority * " + other, "host-key: "},
		{"", "host-key: "},
		{own + "\n@revoked * " + h.Key(), "host-key: "},
		{"@cert-authority * " + authority + "\n@revoked * " + authority, "host-key: "},
		{h.Address + " " + other, "host-key-changed: "},
	} {
		s.Write("known_hosts", c[0]+"\n")
		s.bothWays(h.Address, c[1])
	}
	if run := s.reads([]string{h.Address}, []string{"--accept-new-host-keys"},
		"host-key-changed: "); !strings.Contains(run.Stdout, "may have been rebuilt") {
		t.Errorf("got %s", run)
	}
	s.reads([]string{"openSSH: {address: " + h.Address + ", options: {StrictHostKeyChecking: false}}"}, nil, "host-key-changed: ")
	s.reads([]string{fmt.Sprintf("ssh: {address: %s, hostKey: %s}", h.Address, h.Key())}, nil)

	s.Write("known_hosts", own)
	s.Sh("ssh-keygen -q -H -f known_hosts 2>&1")
	s.bothWays(h.Address)
	s.bothWays(h.Address + ":2222")

	// A key that muster records is one that ssh accepts.
	s.Write("known_hosts", "# no newline")
	s.configure("HashKnownHosts yes")
	s.reads([]string{h.Address + ":2222"}, []string{"--accept-new-host-keys"})
	s.Sh("grep '^|1|' known_hosts; ssh -F ssh_config -o BatchMode=yes -p 2222 " + h.Address + " true")
}

func TestSSHConfigAliasesIncludesMatchAndProxyCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := withK0s(s.Host("a"))
	h.Sh("useradd -l -m -p '*' admin; echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops")
	h.Serve("Port 2222")
	s.Sh("mv id key-admin; rm id.pub")
	s.Write("included", fmt.Sprintf("Host cp-*\n  HostName %s\n  Port 2222\n  User admin\n  IdentityFile %s/key-%%r\n", h.Address, s.Dir))
	s.configure("Include " + s.Path("included"))
	s.bothWays("cp-1")
	// The inventory wins over ssh_config.
	s.reads([]string{fmt.Sprintf("ssh: {address: cp-1, user: ops, keyPath: %s}", s.Path("key-admin.pub"))}, nil, "sudo: ")

	s.configure(fmt.Sprintf("Match originalhost odd exec true\n  HostName %s\n  Port 2222\n  User admin\n  IdentityFile %s",
		h.Address, s.Path("key-admin")))
	s.bothWays("odd")
	s.configure(fmt.Sprintf("Host hidden\n  ProxyCommand busybox nc %s 2222\n  HostKeyAlias %[1]s\n  User admin\n  IdentityFile %s", h.Address, s.Path("key-admin")))
	s.bothWays("hidden")
}

func TestSSHAgentCertificatesAndAPassphraseAskedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a, b := withK0s(s.Host("a")), withK0s(s.Host("b"))
	s.Sh("for k in authority certified; do ssh-keygen -q -t ed25519 -N '' -f $k; done; ssh-keygen -q -s authority -I me -n ops certified.pub")
	a.Write("/etc/ssh/authority.pub", s.Sh("cat authority.pub"))
	a.Serve("TrustedUserCAKeys /etc/ssh/authority.pub")
	hosts := []string{a.Address, b.Serve().Address}

	agentProcess := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", s.Path("agent"))
	if err := agentProcess.Start(); err != nil {
		t.Fatal(err)
	}
	s.Sh("until [ -S agent ]; do sleep 0.02; done; SSH_AUTH_SOCK=agent ssh-add -q id; ssh-keygen -q -p -N 'open sesame' -f id")
	s.reads(hosts, nil, "login: cannot log in as ops: there is no key to offer; the key "+s.Path("id")+" needs a passphrase", "login: ")
	s.reads([]string{"ssh: {address: " + a.Address + ", keyPath: certified}",
		"ssh: {address: " + b.Address + ", keyPath: certified}"}, nil, "", "login: ")

	s.Inventory(hosts...)
	withAgent := s.Command("audit", "-o", "json")
	withAgent.Env = append(os.Environ(), "SSH_AUTH_SOCK="+s.Path("agent"))
	s.check(s.Finish(withAgent))

	for _, h := range []*testbed.Host{a, b} {
		h.Sh("echo ops:secret | chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops")
	}
	screen := s.onTerminal(s.Command("audit", "--all"), "Passphrase for", "open sesame", "sudo password", "secret")
	if strings.Count(screen, "Passphrase for") != 1 || strings.Count(screen, "sudo password") != 1 ||
		strings.Count(screen, fakeVersion) != 2 ||
		strings.Contains(screen, "sesame") {
		t.Errorf("the screen shows\n%s", screen)
	}
}

// onTerminal runs a command, types each answer after its prompt, and returns the screen.
func (s site) onTerminal(command *exec.Cmd, dialogue ...string) string {
	s.t.Helper()
	terminal, err := pty.Start(command)
	if err != nil {
		s.t.Fatal(err)
	}
	defer terminal.Close()
	var screen bytes.Buffer
	for err == nil {
		if _, err = io.CopyN(&screen, terminal, 1); len(dialogue) > 0 && strings.Contains(screen.String(), dialogue[0]) {
			// Echo goes off just after the prompt is written.
			s.Sh("sleep 0.5")
			_, err = terminal.WriteString(dialogue[1] + "\n")
			dialogue = dialogue[2:]
		}
	}
	_ = command.Wait()
	return screen.String()
}

func TestSSHOneConnectionPerBastionAndRetriesUnderMaxStartups(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outer, inner, h := s.Host("outer").Serve(), s.Host("inner").Serve(), withK0s(s.Host("a")).Serve()
	// One sshd, with its default MaxStartups, answers at forty addresses.
	var direct, behind []string
	for i := range 40 {
		address := fmt.Sprintf("%s.%d", h.Address[:strings.LastIndex(h.Address, ".")], 100+i)
		h.Sh("ip addr add " + address + "/16 dev eth0")
		s.Sh(fmt.Sprintf("echo '%s %s' >>known_hosts", address, h.Key()))
		direct = append(direct, address)
		behind = append(behind, fmt.Sprintf("ssh: {address: %s, bastion: {address: %s, bastion: {address: %s}}}",
			address, inner.Address, outer.Address))
	}
	s.reads(direct, nil)
	s.reads(behind, nil)
	s.configure(fmt.Sprintf("Host * !%s !%s\n  ProxyJump %[1]s,ops@%s:22", outer.Address, inner.Address))
	s.reads(direct, nil)
	for _, bastion := range []*testbed.Host{outer, inner} {
		if logins := bastion.Sh("grep -c Accepted /var/log/sshd.log"); logins != "2" {
			t.Errorf("%s logins to %s in two runs", logins, bastion.Name)
		}
	}
	s.bothWays(h.Address)
	s.reads([]string{h.Address + ":1"}, nil, "refused: ")
	closed := s.Host("closed").Serve("AllowTcpForwarding no")
	s.configure("")
	s.reads([]string{
		fmt.Sprintf("ssh: {address: %s, bastion: %s}", direct[0], closed.Address),
		fmt.Sprintf("ssh: {address: %s, bastion: '%s:1'}", direct[1], closed.Address),
	}, nil, "bastion: bastion "+closed.Address+":22: it does not forward", "bastion: ")
}

func TestSSHAnsiblesBastionIsTakenAndAnotherSitesKeyIsExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gate, h := s.Host("gate").Serve(), withK0s(s.Host("a")).Serve()
	cut(h, "tcp dport 22 ip saddr != "+gate.Address)
	audit := func(arguments string) testbed.Run {
		s.Write("fleet.yaml", fmt.Sprintf("[masters]\n%s\n[all:vars]\nansible_ssh_common_args=%s -o ProxyCommand='ssh -W %%h:%%p ops@%s'\n",
			h.Address, arguments, gate.Address))
		return s.Muster("audit", "-o", "json", "--user", "ops", "--timeout", "10s")
	}
	s.check(audit(""))

	s.Sh(fmt.Sprintf("ssh-keygen -R %s -f known_hosts; printf '%%s %%s\\n' %[1]s '%s' site-b '%s' >>known_hosts", h.Address, gate.Key(), h.Key()))
	for _, arguments := range []string{"", "-o IdentitiesOnly=yes"} {
		run := audit(arguments)
		s.check(run, "host-key-changed: ")
		if s.says(run, "share a private address", "HostKeyAlias"); strings.Contains(run.Stdout, "ssh-keygen -R") {
			t.Errorf("the other site's key is to be deleted:\n%s", run)
		}
	}
	s.check(audit("-o HostKeyAlias=site-b"))
}

func TestSSHAFailureNamesItsStage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h, deaf := s.Host("a").Serve(), s.Host("deaf")
	deaf.Sh("nft 'add table ip t; add chain ip t in { type filter hook input priority 0; policy drop; }'")
	flood := s.Host("flood").Serve("ForceCommand yes")
	for address, want := range map[string]string{
		"nowhere.invalid": "dns: ", "10.98.0.1": "route: ", h.Address + ":1": "refused: ", deaf.Address: "timeout: ",
		"stranger@" + h.Address: "login: ", flood.Address: "garbled: the host sent more than",
	} {
		// Only the host that never answers gets a short timeout, which a busy machine could reach with any other.
		var flags []string
		if address == deaf.Address {
			flags = []string{"--timeout", "3s"}
		}
		s.reads([]string{address}, flags, want)
		s.reads([]string{"openSSH: {address: " + address + "}"}, flags, want)
	}
	h.Sh(`printf 'a\033[2Jb' >/proc/sys/kernel/hostname`)
	s.Inventory(h.Address)
	if run := s.Expect(3, "audit", "--log-level", "trace"); strings.Contains(run.String(), "\x1b") ||
		!strings.Contains(run.Stdout, "hostname-invalid") {
		t.Errorf("got %q", run)
	}
}

func TestSSHManagersAreFoundOnTheHostsOfAFileWithoutRoles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	manager, worker := s.Host("Manager-1").Serve("Port 22", "Port 2377"), s.Host("Worker-1").Serve()
	manager.Write("/run/docker.pid", "1")
	worker.Write("/run/docker.pid", "1")
	s.Write("fleet.yaml", fmt.Sprintf("hosts:\n- {address: %s}\n- {address: %s}\n", manager.Address, worker.Address))
	if d := s.audit(); len(d.Findings) != 1 || d.Findings[0].Subject != manager.Address || !d.Complete {
		t.Errorf("got %+v", d)
	}
}

func TestSSHAnEtcdWithNoTraceButItsPortIsSeenWithAndWithoutSS(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for port, want := range map[int]bool{2380: true, 12380: false, 23800: false} {
		h := s.Host(fmt.Sprint("host-", port)).Serve("Port 22", fmt.Sprint("Port ", port))
		s.Inventory(h.Address)
		for _, prepare := range []string{"command -v ss", "rm /usr/bin/ss"} {
			h.Sh(prepare)
			run := s.Muster("audit", "-o", "json")
			if seen := strings.Contains(run.Stdout, `": "etcd"`); seen != want || !strings.Contains(run.Stdout, fmt.Sprint("host-", port)) {
				t.Errorf("with port %d, after %q: %s", port, prepare, run)
			}
		}
	}
}
