package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"muster/internal/lab"
)

func practiceCluster(t *testing.T, hosts ...lab.HostSpec) (*lab.Cluster, func(want Exit, args ...string) string) {
	t.Helper()
	t.Parallel()
	fleet, err := lab.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	c, err := fleet.Add(lab.Spec{Name: "edge", Hosts: hosts, Version: lab.ByID})
	if err != nil {
		t.Fatal(err)
	}
	return c, func(want Exit, args ...string) string {
		t.Helper()
		var out bytes.Buffer
		args = append(args, "-i", fleet.Inventory(), "--ssh-config", fleet.SSHConfig())
		if got := Run(t.Context(), args, Streams{In: strings.NewReader(""), Out: &out, Err: &out}); got != want {
			t.Fatalf("%s exited %d:\n%s", args, got, &out)
		}
		return out.String()
	}
}

func unpack(t *testing.T, path string) (all string) {
	t.Helper()
	file, _ := os.ReadFile(path)
	unzipped, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err != nil {
			return all
		}
		content, _ := io.ReadAll(archive)
		all += header.Name + "\n" + string(content)
	}
}

func TestABundleHoldsNoPlantedSecret(t *testing.T) {
	c, muster := practiceCluster(t, lab.HostSpec{Hostname: "a"}, lab.HostSpec{Hostname: "b"}, lab.HostSpec{Hostname: "c", OpenRC: true})
	for _, h := range c.Hosts {
		unit := "/etc/systemd/system/k0scontroller.service"
		variables := "Environment=HTTPS_PROXY=http://ops:PLANTED1@proxy:3128 ANY=PLANTED2\n"
		if h == c.Hosts[2] {
			unit, variables = "/etc/init.d/k0scontroller", "export K0S_TOKEN=H4sIPLANTED3\n"
		}
		service, err := os.ReadFile(h.Path(unit))
		err = errors.Join(err, h.WriteFile(unit, string(service)+variables), h.WriteFile("/etc/k0s/k0s.yaml", `spec:
  storage: {type: etcd, etcd: {peerAddress: `+h.Address+`}}
  network: {controlPlaneLoadBalancing: {keepalived: {vrrpInstances: [{authPass: PLANTED4}]}}}
  extensions: {helm: {repositories: [{password: PLANTED5}], charts: [{name: app, values: "db: {dsn: PLANTED6}"}]}} # PLANTED7
`), h.WriteFile("/var/log/k0s.log", `a line that is kept, with `+"\x1b[2J"+`
joining with H4sIAAAAPLANTED8, and token=PLANTED9
helm failed for PLANTED6 and PLANTED5
-----BEGIN RSA PRIVATE KEY-----
PLANTED10
-----END RSA PRIVATE KEY-----
Error: cannot reach https://ops:PLANTED11@example.test with PLANTED4
`))
		if err != nil {
			t.Fatal(err)
		}
	}
	c.Hosts[1].Stop()
	path := filepath.Join(t.TempDir(), "bundle.tar.gz")
	all := muster(ExitFindings, "audit", "--bundle", path) + unpack(t, path)
	for text, want := range map[string]bool{
		"PLANTED": false, lab.Secret: false, "PRIVATE KEY": false, "\x1b": false,
		"muster-bundle/observations.json": true, "member-down": true, "a line that is kept": true, "@proxy:3128": true,
		"k0s last ended with: Error: cannot reach": true, "name: app": true, "supervise-daemon": true,
	} {
		if i := strings.Index(all, text); i >= 0 != want {
			t.Errorf("%q in the bundle is not %v: %s", text, want, all[max(0, i-100):min(len(all), max(i, 0)+100)])
		}
	}
}

func TestADeepAuditComparesRealDatabasesByCurlAndThroughAForward(t *testing.T) {
	c, muster := practiceCluster(t, lab.HostSpec{Hostname: "a"}, lab.HostSpec{Hostname: "b", NoCurl: true}, lab.HostSpec{Hostname: "c"})
	if err := c.Hosts[2].Diverge(); err != nil {
		t.Fatal(err)
	}
	muster(ExitOK, "audit")
	out := muster(ExitFindings, "audit", "--deep")
	if strings.Count(out, "CRITICAL") != 1 || !strings.Contains(out, "data-diverged: "+c.Hosts[2].MemberID()) ||
		strings.Contains(out, "Not seen") {
		t.Error(out)
	}
}

func TestDefragGivesARealDatabaseItsSpaceBack(t *testing.T) {
	c, muster := practiceCluster(t, lab.HostSpec{Hostname: "a"}, lab.HostSpec{Hostname: "b", NoCurl: true}, lab.HostSpec{Hostname: "c"})
	if err := c.Hosts[0].FillDatabase(); err != nil {
		t.Fatal(err)
	}
	if out := muster(ExitFindings, "audit"); !strings.Contains(out, "refuses writes") || !strings.Contains(out, "Next: muster run defrag") {
		t.Error(out)
	}
	// A read is open during the first change, the compaction. etcd then goes on reporting the old size in use.
	var compacted atomic.Bool
	c.Around(func(change lab.Change, do func()) {
		if compacted.Swap(true) {
			do()
		} else if err := change.Host.WhileReading(do); err != nil {
			t.Error(err)
		}
	})
	muster(ExitOK, "run", "defrag", "--yes", "--state-dir", t.TempDir())
	if out := muster(ExitOK, "audit", "-o", "prometheus"); !strings.Contains(out, `muster_db_quota_bytes{cluster="edge"`) {
		t.Error(out)
	}
}
