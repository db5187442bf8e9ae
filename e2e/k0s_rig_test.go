package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"

	"muster/internal/plan"
	"muster/internal/testbed"
)

// No registry is in reach, so nothing runs that needs an image. Telemetry and
// the update probe are off, and there is no route out in any case.
var (
	neverRun = []string{
		"coredns", "helm", "konnectivity-server", "kube-proxy", "metrics-server", "network-provider", "update-prober", "windows-node",
	}
	onlyForWorkers = []string{
		"autopilot", "csr-approver", "endpoint-reconciler", "kube-controller-manager", "kube-scheduler", "node-role", "worker-config",
	}
)

// A k0sSetup says how a cluster differs from plain controllers.
type k0sSetup struct {
	// workers makes each controller a worker too, as MKE 4 does.
	workers bool
	// balanced puts haproxy in front of the controllers, as their externalAddress.
	balanced bool
	// storage replaces spec.storage. single leaves that out, and passes --single in place of --enable-worker.
	storage string
	single  bool
	// dataDir is that of the first controller, if it is not the default.
	dataDir string
	// release, such as 1.34, takes that k0s of MUSTER_E2E_RELEASES in place of MUSTER_E2E_BIN's. The cluster is then set up to be upgraded.
	release string
	// hasWorkers lets plain controllers run what workers need.
	hasWorkers bool
	// beside starts what the controllers need, before them.
	beside func(*k0sCluster)
}

// A k0sCluster is real k0s controllers under systemd. The last has its own data directory.
type k0sCluster struct {
	site
	k0sSetup
	hosts   []*controller
	version *semver.Version
	// bin is the folder with its k0s, which every host sees.
	bin string
	// flags are those of every controller.
	flags           []string
	externalAddress string
	// byID is set if this k0s has the fix for mixed-case names.
	byID bool
	// outage is set by a test in which the cluster is to be down for a while.
	outage bool
	// startsBefore is how often each host had been started when the present part of a test began.
	startsBefore []int
}

type controller struct {
	*testbed.Machine
	cluster *k0sCluster
	dataDir string
}

func newK0s(tb testing.TB, names ...string) *k0sCluster {
	tb.Helper()
	return k0sSetup{}.start(tb, names...)
}

func (setup k0sSetup) start(tb testing.TB, names ...string) *k0sCluster {
	tb.Helper()
	bin := os.Getenv("MUSTER_E2E_BIN")
	if bin == "" && setup.release == "" {
		tb.Skip("set MUSTER_E2E_BIN to a folder with k0s, and run as root on Linux; docs/testing.md says what else it may hold")
	}
	c := &k0sCluster{site: newSite(tb), k0sSetup: setup}
	if setup.release == "" {
		c.bin = c.shareAs("k0s-bin", bin)
	} else {
		c.bin = filepath.Dir(c.k0sOf(setup.release))
	}
	c.version = semver.MustParse(c.Sh(c.bin + "/k0s version"))
	c.byID = c.is(">=1.35.5")
	if c.is("<1.34.1") {
		// Kubernetes rejects the object of a member with upper case in its name.
		c.usual = func(f plan.Finding) bool {
			return f.Code == "cr-missing" && strings.ToLower(f.Subject) != f.Subject
		}
	}
	c.flags = c.chooseFlags()
	var addresses []string
	for i, name := range names {
		h := &controller{c.Machine(name), c, cmp.Or(setup.dataDir, "/var/lib/k0s")}
		if i == len(names)-1 && i > 0 {
			h.dataDir = "/srv/k0s-data"
		}
		c.hosts = append(c.hosts, h)
		addresses = append(addresses, h.Address)
	}
	if c.beside != nil {
		c.beside(c)
	}
	if c.balanced {
		c.externalAddress = c.balance(addresses)
	}
	if c.workers || c.hasWorkers {
		c.Image([]string{sandboxImage})
	}
	c.Inventory(addresses...)
	c.hosts[0].install()
	c.hosts[0].start()
	for _, h := range c.hosts[1:] {
		h.join(c.hosts[0])
	}
	return c
}

// is reports whether the version of k0s meets a constraint such as ">=1.34.1".
func (c *k0sCluster) is(constraint string) bool { return c.meets(c.version, constraint) }

func (c *k0sCluster) meets(version *semver.Version, constraint string) bool {
	wanted, err := semver.NewConstraint(constraint)
	if err != nil {
		c.t.Fatal(err)
	}
	return wanted.Check(version)
}

// laterK0s gives the path at which every host has a second k0s. It skips the test unless that one meets the constraint.
func (c *k0sCluster) laterK0s(constraint string) string {
	c.t.Helper()
	other := os.Getenv("MUSTER_E2E_OTHER_K0S")
	if other == "" || !c.meets(semver.MustParse(c.Sh(other+" version")), constraint) {
		c.t.Skipf("set MUSTER_E2E_OTHER_K0S to a k0s whose version is %s", constraint)
	}
	return c.shareAs("later-k0s", other)
}

func (c *k0sCluster) chooseFlags() []string {
	flags := []string{"--config=/etc/k0s/k0s.yaml", "--iptables-mode=nft"}
	disabled := slices.Concat(neverRun, onlyForWorkers)
	if c.workers {
		flags = append(flags, map[bool]string{false: "--enable-worker=true", true: "--single=true"}[c.single], "--no-taints=true")
	}
	if c.workers || c.hasWorkers {
		disabled = slices.Clone(neverRun)
	}
	if c.workers && c.is(">=1.35") {
		// It would reject a machine with cgroup v1.
		flags = append(flags, "--ignore-pre-flight-checks=true")
	}
	// k0s rejects a component that it does not know.
	help := c.Sh(c.bin + "/k0s controller --help")
	disabled = slices.DeleteFunc(disabled, func(name string) bool { return !strings.Contains(help, name) })
	return append(flags, "--disable-components="+strings.Join(disabled, ","))
}

// meetsCgroupChecks reports whether the cluster has a k0s that rejects cgroup v1, or is to get one.
func (c *k0sCluster) meetsCgroupChecks() bool { return c.is(">=1.35") || c.release != "" }

// balance starts haproxy for the Kubernetes API and the join API, and returns its address.
func (c *k0sCluster) balance(addresses []string) string {
	var config strings.Builder
	config.WriteString("defaults\n mode tcp\n timeout connect 2s\n timeout client 10m\n timeout server 10m\n")
	for _, port := range []int{6443, 9443} {
		fmt.Fprintf(&config, "listen port%d\n bind :%[1]d\n", port)
		for _, address := range addresses {
			fmt.Fprintf(&config, " server %s %[1]s:%d check\n", address, port)
		}
	}
	m := c.Machine("balancer")
	m.Write("/etc/haproxy/haproxy.cfg", config.String())
	m.Sh("systemctl enable --now haproxy")
	return m.Address
}

// install does as k0s's manual says.
func (h *controller) install(flags ...string) {
	h.installPrograms()
	h.configure(h.Address)
	h.Sh("k0s install controller --force --data-dir=" + h.dataDir + " " + strings.Join(slices.Concat(h.cluster.flags, flags), " "))
	if h.cluster.workers && h.cluster.release != "" {
		h.skipPreflight("k0scontroller")
	}
}

// skipPreflight edits the unit, since `k0s install` of 1.34 does not take the flag.
func (h *controller) skipPreflight(service string) {
	h.Sh("sed -i '/^ExecStart=/s/$/ --ignore-pre-flight-checks=true/' /etc/systemd/system/" + service + ".service; systemctl daemon-reload")
}

var containerd2Config = strings.NewReplacer("version = 2", "version = 3", "grpc.v1.cri", "cri.v1.runtime").Replace(containerdConfig)

// An official k0s brings its programs, and any other finds them on the PATH.
func (h *controller) installPrograms() {
	h.Sh("ln -sf " + h.cluster.bin + "/* /usr/local/bin/; cp --remove-destination " + h.cluster.bin + "/k0s /usr/local/bin")
	if h.cluster.workers || h.cluster.hasWorkers && !slices.Contains(h.cluster.hosts, h) {
		h.Sh("install -D " + h.cluster.Path("image.tar") + " " + h.dataDir + "/images/sleep.tar")
		config := containerdConfig
		if h.cluster.is(">=1.36") {
			config = containerd2Config
		}
		h.Write("/etc/k0s/containerd.d/testbed.toml", config)
	}
}

func (h *controller) configure(peerAddress string) {
	image, tag, _ := strings.Cut(sandboxImage, ":")
	config := fmt.Sprintf(`apiVersion: k0s.k0sproject.io/v1beta1
kind: ClusterConfig
spec:
  api: {address: %s, sans: [%[1]s], externalAddress: %q}
  telemetry: {enabled: false}
  images: {pause: {image: %s, version: %q}}
`, h.Address, h.cluster.externalAddress, image, tag)
	if !h.cluster.single {
		config += "  storage: " + cmp.Or(h.cluster.storage, "{type: etcd, etcd: {peerAddress: "+peerAddress+"}}") + "\n"
	}
	kubelet := "evictionHard: {memory.available: 1Mi}, imageGCHighThresholdPercent: 100"
	if h.cluster.meetsCgroupChecks() {
		// The machine that runs the tests may have cgroup v1.
		kubelet += ", failCgroupV1: false"
	}
	if h.cluster.workers || h.cluster.hasWorkers {
		config += "  workerProfiles: [{name: default, values: {" + kubelet + "}}]\n"
	}
	h.Write("/etc/k0s/k0s.yaml", config)
}

// start returns once the controller has joined, and its node is ready if it has one.
func (h *controller) start() {
	h.Sh("systemctl enable --now k0scontroller")
	// The socket opens once the API is ready, and looking for it starts no k0s.
	h.await("[ -S /run/k0s/status.sock ] && k0s kubectl --request-timeout=5s get --raw /readyz && k0s status")
	hasMember := h.cluster.storage == "" && !h.cluster.single
	if name := h.Sh("hostname"); hasMember && (name == h.object() || h.cluster.is(">=1.34.1")) {
		h.await("k0s kubectl --request-timeout=5s get etcdmember " + h.object() + ` -o json | grep '"True"'`)
	}
	if h.cluster.workers {
		h.await("k0s kubectl wait --timeout=5s --for=condition=Ready node/" + h.object())
	}
}

func (h *controller) await(script string) {
	h.cluster.t.Helper()
	h.cluster.Until(func() string {
		if _, err := h.Try(script); err != nil {
			return err.Error() + h.Sh("journalctl -q -u k0scontroller -o cat -n 15")
		}
		return ""
	})
}

func (h *controller) join(sponsor *controller) {
	h.Write("/etc/k0s/token", sponsor.Sh("k0s token create --role=controller --expiry=1h"))
	h.install("--token-file=/etc/k0s/token")
	h.start()
}

// crash ends k0s and its children at once, and keeps systemd from starting it again.
func (h *controller) crash() {
	h.Sh("systemctl kill -s KILL k0scontroller; systemctl stop k0scontroller")
}

// restart does not wait for the controller, which may be meant to fail.
func (h *controller) restart(meanwhile string) {
	h.crash()
	h.Sh(meanwhile + "; systemctl start k0scontroller")
}
