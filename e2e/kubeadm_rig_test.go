package e2e

import (
	"fmt"
	"slices"
	"strings"

	"muster/internal/testbed"
)

// A kubeadmCluster is real kubeadm, kubelets and control plane pods, on machines that boot systemd.
type kubeadmCluster struct {
	site
	nodes []*kubeadmNode
	image string
}

type kubeadmNode struct {
	*testbed.Machine
	cluster *kubeadmCluster
}

// The machines are smaller than kubeadm likes, and cannot see their kernel's configuration.
const kubeadmFlags = " --ignore-preflight-errors=SystemVerification,NumCPU,Swap"

// Only the control plane runs, with no add-ons.
const kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
skipPhases: [addon]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
controlPlaneEndpoint: %s:6443
imageRepository: images.test
encryptionAlgorithm: ECDSA-P256
apiServer:
  extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/secrets/keys.yaml}]
  extraVolumes: [{name: keys, hostPath: /etc/kubernetes/secrets, mountPath: /etc/kubernetes/secrets, readOnly: true}]
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
failSwapOn: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
`

const kubeadmKeys = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: first, secret: b25seSBmb3IgdGVzdHMsIGFuZCBubyBzZWNyZXQgISE=}]}}]}]
`

const kubeletUnit = `[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
	--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
`

// newKubeadm installs every machine, and runs `kubeadm init` on the first.
func newKubeadm(s site, names ...string) *kubeadmCluster {
	s.t.Helper()
	c := &kubeadmCluster{site: s}
	for _, name := range names {
		c.nodes = append(c.nodes, &kubeadmNode{s.Machine(name), c})
	}
	first := c.nodes[0]
	s.Write("kubeadm.yaml", fmt.Sprintf(kubeadmConfig, s.Sh("kubeadm version -o short | cut -d- -f1"), first.Address))
	programs := s.Sh("cp " + testbed.Etcd() + " etcd; echo $PWD/etcd; " +
		"for p in kube-apiserver kube-controller-manager kube-scheduler; do command -v $p; done")
	tags := strings.Fields(s.Sh("kubeadm config images list --config kubeadm.yaml"))
	c.image = s.Image(append(tags, sandboxImage), strings.Fields(programs)...)
	for _, n := range c.nodes {
		n.install()
	}
	first.Sh("kubeadm init --config " + s.Path("kubeadm.yaml") + kubeadmFlags)
	return c
}

func (n *kubeadmNode) install() {
	n.Write("/etc/kubernetes/secrets/keys.yaml", kubeadmKeys)
	n.installPrograms()
}

func (n *kubeadmNode) installPrograms() {
	n.Write("/etc/systemd/system/kubelet.service", kubeletUnit)
	// No service stops the pods, so a reboot would wait 90 s for them.
	n.Write("/etc/systemd/system.conf.d/quick.conf", "[Manager]\nDefaultTimeoutStopSec=5s\n")
	n.Write("/etc/containerd/config.toml", containerdConfig+fmt.Sprintf("sandbox_image = %q\n", sandboxImage))
	n.Sh(fmt.Sprintf(`ln -s %s /usr/bin
		echo net.ipv4.ip_forward=1 >/etc/sysctl.d/kubeadm.conf
		sysctl -p /etc/sysctl.d/kubeadm.conf
		systemctl enable --now containerd
		systemctl enable kubelet
		ctr -n k8s.io images import %s`, strings.Join(n.cluster.share("kubeadm", "kubelet", "kubectl"), " "), n.cluster.image))
}

// beginJoin starts a real `kubeadm join` as the unit join, and does not wait for it.
func (n *kubeadmNode) beginJoin() {
	first := n.cluster.nodes[0]
	key := first.Sh("kubeadm init phase upload-certs --upload-certs --config " + n.cluster.Path("kubeadm.yaml") + " | tail -n 1")
	join := first.Sh("kubeadm token create --print-join-command --certificate-key " + key)
	n.Sh("systemd-run --unit=join --remain-after-exit " + join + kubeadmFlags)
}

func (n *kubeadmNode) join() {
	n.beginJoin()
	n.Sh(`while [ "$(systemctl show -P SubState join)" = running ]; do sleep 0.2; done
		systemctl -q is-active join || { journalctl -u join >&2; exit 1; }`)
}

// kubectl goes to the node's own API server.
func (n *kubeadmNode) kubectl(args string) string {
	return n.Sh("kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://" + n.Address + ":6443 " + args)
}

// newKubeadmOfThree lists all three nodes in the inventory.
func newKubeadmOfThree(s site) *kubeadmCluster {
	c := newKubeadm(s, "cp-1", "cp-2", "cp-3")
	c.nodes[1].join()
	c.nodes[2].join()
	c.Inventory(c.nodes[0].Address, c.nodes[1].Address, c.nodes[2].Address)
	return c
}

const kubeadmCurl = "curl --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/etcd/peer.crt " +
	"--key /etc/kubernetes/pki/etcd/peer.key https://127.0.0.1:2379"

// members asks etcd directly, so that the test does not rely on muster's word.
func (c *kubeadmCluster) members() []string {
	list := c.nodes[0].Sh(kubeadmCurl + "/v3/cluster/member/list -fsS -m 10 -d {}")
	var members []string
	for _, m := range decodeMembers(c.t, list) {
		i := slices.IndexFunc(c.nodes, func(n *kubeadmNode) bool { return strings.Contains(m.PeerURLs[0], n.Address+":") })
		member := c.nodes[i].Name
		if m.IsLearner {
			member += " (learner)"
		}
		if m.Name == "" {
			member += " (unstarted)"
		}
		members = append(members, member)
	}
	return slices.Sorted(slices.Values(members))
}

func (c *kubeadmCluster) awaitMembers(want ...string) {
	c.t.Helper()
	c.Until(func() string {
		if got := c.members(); !slices.Equal(got, want) {
			return fmt.Sprintf("the members are %q, want %q", got, want)
		}
		return ""
	})
}
