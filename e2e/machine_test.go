package e2e

import "testing"

// The other tests rely on each of these.
func TestAMachineRebootsAndLosesPowerAndItsDisk(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	m := s.Machine("node-1")
	ssh := "ssh -F ssh_config -o ConnectTimeout=2 " + m.Address + " "
	expect := func(script, want string) {
		t.Helper()
		if got := s.Sh(ssh + "'" + script + "' || echo fails"); got != want {
			t.Fatalf("%s gives %q, want %q", script, got, want)
		}
	}
	expect("systemctl is-system-running --wait || systemctl --failed", "running")
	m.Sh("touch /srv/kept /var/lib/kept /run/lost; hostnamectl set-hostname renamed; logger before the reboot; journalctl --sync")

	m.Reboot()
	expect("hostname; ls /srv/kept /var/lib/kept; test ! -e /run/lost", "renamed\n/srv/kept\n/var/lib/kept")
	expect("sudo journalctl -q -b -1 -o cat -t root", "before the reboot")

	m.PowerOff()
	expect("true", "fails")
	m.PowerOn()
	expect("hostname", "renamed")

	m.PowerOff()
	m.EmptyDisk()
	m.PowerOn()
	expect("hostname; ls /srv; test ! -e /var/lib/kept", "node-1")
}
