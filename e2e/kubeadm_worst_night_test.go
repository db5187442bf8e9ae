package e2e

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/agent"
	"muster/internal/plan"
	"muster/internal/testbed"
)

// mark stores a key that only the real cluster has.
func (c *kubeadmCluster) mark() {
	c.finds()
	c.nodes[0].kubectl("create configmap mark")
}

// clusterIDs has an entry for each member that could take a write. It fails the test unless all are of the one real cluster.
func (c *kubeadmCluster) clusterIDs(nodes ...*kubeadmNode) []string {
	c.t.Helper()
	var hosts []*testbed.Machine
	for _, n := range nodes {
		hosts = append(hosts, n.Machine)
	}
	key := base64.StdEncoding.EncodeToString([]byte("/registry/configmaps/default/mark"))
	return c.site.clusterIDs(hosts, func(*testbed.Machine) string { return kubeadmCurl }, key)
}

func (c *kubeadmCluster) writeThrough(nodes ...*kubeadmNode) func(kubectl) int {
	var addresses []string
	for _, n := range nodes {
		addresses = append(addresses, n.Address)
	}
	for file, field := range map[string]string{
		"ca.crt": "certificate-authority", "admin.crt": "client-certificate", "admin.key": "client-key",
	} {
		c.Write("writer-"+file, nodes[0].Sh("sed -n 's/.*"+field+"-data: //p' /etc/kubernetes/admin.conf | base64 -d"))
	}
	return c.beginWriter(addresses)
}

// programs gives the process IDs of all that keeps a cache.
func (c *kubeadmCluster) programs() (ids []string) {
	for _, n := range c.nodes {
		for id := range strings.FieldsSeq(n.Sh("pgrep -x 'kubelet|kube-apiserver|kube-controller|kube-scheduler'")) {
			ids = append(ids, n.BootID()+id)
		}
	}
	return ids
}

// expectNewCluster wants three voters under a new ID, and every program that keeps a cache started anew.
func (c *kubeadmCluster) expectNewCluster(oldID string, oldPrograms []string) {
	c.t.Helper()
	c.awaitMembers("cp-1", "cp-2", "cp-3")
	if ids := c.clusterIDs(c.nodes...); len(ids) != 3 || ids[0] == oldID {
		c.t.Errorf("the cluster was %s, and is %q", oldID, ids)
	}
	programs := c.programs()
	if len(programs) != 12 || slices.ContainsFunc(programs, func(id string) bool { return slices.Contains(oldPrograms, id) }) {
		c.t.Errorf("the programs were %q, and are %q", oldPrograms, programs)
	}
	since := time.Now().UTC().Format(time.RFC3339)
	for _, n := range c.nodes {
		n.Sh("grep -q initial-cluster-state=existing /etc/kubernetes/manifests/etcd.yaml; [ $(ls -A /etc/kubernetes/manifests | wc -l) = 4 ]")
		c.Until(func() string {
			if renewed := n.kubectl("-n kube-node-lease get lease " + n.Name + " -o 'jsonpath={.spec.renewTime}'"); renewed < since {
				return "the kubelet on " + n.Name + " has last renewed its lease at " + renewed
			}
			return ""
		})
	}
	// Only a controller manager that works gives a namespace its account.
	c.nodes[1].kubectl("create namespace after-$$; kubectl --kubeconfig /etc/kubernetes/admin.conf -n after-$$ " +
		"wait --for=create --timeout=120s serviceaccount/default")
	c.finds()
}

func (n *kubeadmNode) loseDisk() {
	n.PowerOff()
	n.EmptyDisk()
	n.PowerOn()
}

func TestKubeadmRejoinOfTheFirstNode(t *testing.T) {
	t.Parallel()
	c := newKubeadmOfThree(newSite(t))
	first, second, third := c.nodes[0], c.nodes[1], c.nodes[2]
	c.mark()
	checkWrites := c.writeThrough(second, third)
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	first.Sh("cp " + manifest + " /root/founder.yaml")

	first.Sh("pkill -STOP -x etcd; dd if=/dev/urandom of=/var/lib/etcd/member/snap/db bs=4096 count=4 conv=notrunc; pkill -KILL -x etcd")
	c.blames("data-damaged", "cp-1")
	c.advises("muster run rejoin")
	c.Expect(0, "plan", "rejoin", "--member", "cp-1", "--out", "plan.json")
	c.killAtEveryStep(second.Host, func(step plan.Step) {
		switch step.Action {
		case "forbid-founding", "start-learner":
			first.Reboot()
		case "add-learner":
			// The folder is empty now, and a person who knows nothing of the run starts the kubelet.
			first.Reboot()
			first.Sh(`! systemctl is-active kubelet; systemctl enable --now kubelet
				until [ -d /var/lib/etcd/member ]; do sleep 0.2; done; sleep 5; [ ! -e /var/lib/etcd/member/wal ]`)
		default:
		}
		if ids := c.clusterIDs(c.nodes...); len(ids) < 2 {
			t.Errorf("after a kill at %s, only %q take writes", step.Action, ids)
		}
	})
	c.awaitMembers("cp-1", "cp-2", "cp-3")
	first.Sh(`cmp /root/founder.yaml $(ls /var/lib/etcd/files.muster-*` + manifest + ` | head -n 1); ls /var/lib/etcd/member.muster-*/wal
		[ "$(diff /root/founder.yaml ` + manifest + ` | grep '^[<>]' | grep -vc initial-cluster)" = 0 ]`)
	c.finds()

	// Without muster's edit, the first node founds an empty cluster under the old IDs once its data is gone.
	first.Sh("systemctl stop kubelet; pkill -x etcd; pidwait -x etcd || true; rm -r /var/lib/etcd/member; cp /root/founder.yaml " + manifest +
		"; systemctl start kubelet")
	c.advice(plan.SplitCluster)
	c.run(0, "rejoin", "--member", first.Address)
	c.finds()

	// A healthy member goes while it still votes. Any other node only exits once its data is gone.
	c.run(0, "rejoin", "--member", "cp-3")
	second.Sh("pkill -STOP -x etcd; rm -r /var/lib/etcd/member; pkill -KILL -x etcd")
	c.advice("data-damaged")
	c.followsNext(plan.Rejoin)
	if ids := c.clusterIDs(c.nodes...); len(ids) != 3 {
		t.Errorf("only %q take writes", ids)
	}
	checkWrites(first.kubectl)
	c.expectClean()

	third.Sh("mkdir /run/cluster-api")
	c.refuses(plan.RefusedWrongPlay, "rejoin", "--member", "cp-2")
}

func TestKubeadmRecoverWithTwoOfThreeDisksLost(t *testing.T) {
	t.Parallel()
	c := newKubeadmOfThree(newSite(t))
	first, second, third := c.nodes[0], c.nodes[1], c.nodes[2]
	c.mark()
	first.kubectl("create secret generic kept --from-literal=word=sesame")
	checkWrites := c.writeThrough(c.nodes...)
	checkWatch := c.beginWatch(third.kubectl)
	oldID, oldPrograms := c.clusterIDs(third)[0], c.programs()
	c.refuses(plan.RefusedWrongPlay, "recover", "--allow-data-loss")

	// From here on the survivor has every acknowledged write. One node loses all, and the first one only etcd's disk.
	first.Sh("systemctl stop kubelet; pkill -x 'etcd|kube-apiserver'; pidwait -x etcd || true; rm -r /var/lib/etcd")
	time.Sleep(2 * time.Second)
	second.loseDisk()
	second.installPrograms()
	c.Sh("touch enough")
	first.Sh("systemctl start kubelet; until [ -d /var/lib/etcd/member/wal ]; do sleep 0.2; done")

	if f := c.advice("majority-lost"); !strings.Contains(f.Message, "newest survivor cp-3") ||
		!strings.Contains(f.Remedy, "muster run recover --cluster edge --allow-data-loss") {
		t.Errorf("the finding is %+v", f)
	}
	c.refuses(plan.RefusedDataLoss, "recover")
	c.says(c.planWhenLeaderless(), "has founded a cluster of its own")
	fenced := false
	c.killAtEveryStep(third.Host, func(step plan.Step) {
		// The founder's empty cluster serves until it is fenced, and the survivor does not.
		if fenced = fenced || step.Action == "forbid-founding"; fenced {
			c.clusterIDs(c.nodes...)
		}
		if step.Action == "forbid-founding" && string(step.Host) == first.Address {
			// etcd no longer runs, so its program must now come from its image.
			third.Sh("rm /var/lib/muster/etcd-program")
		}
		if step.Action == "place-member" {
			first.Reboot()
			third.Reboot()
		}
	})
	c.expectNewCluster(oldID, oldPrograms)
	checkWrites(second.kubectl)
	for _, n := range c.nodes {
		checkWatch(n.kubectl)
		n.kubectl("get secret kept -o 'jsonpath={.data.word}' | base64 -d | grep -x sesame")
	}
	third.Sh("ls /var/lib/etcd/member.muster-*/snap/db; [ ! -e /var/lib/muster/etcd-program ]")
	c.expectClean()
}

func TestKubeadmRestoreOfADeletedNamespace(t *testing.T) {
	t.Parallel()
	c := newKubeadmOfThree(newSite(t))
	first, second, third := c.nodes[0], c.nodes[1], c.nodes[2]
	c.mark()
	first.kubectl("create namespace shop")
	first.kubectl("-n shop create secret generic till --from-literal=word=sesame")
	first.Sh("grep -qa k8s:enc:aescbc /var/lib/etcd/member/wal/*.wal; ! grep -a sesame /var/lib/etcd/member/wal/*.wal")
	file := testbed.Decode[agent.Backups](c.Site, c.Expect(0, "backup", "--to", "backups", "-o", "json")).Clusters[0].File
	restored := func(oldID string, oldPrograms []string, checkWatch func(kubectl)) {
		t.Helper()
		c.expectNewCluster(oldID, oldPrograms)
		for _, n := range c.nodes {
			checkWatch(n.kubectl)
			n.kubectl("-n shop get secret till -o 'jsonpath={.data.word}' | base64 -d | grep -x sesame")
		}
		if found := third.kubectl("get configmap later --ignore-not-found"); found != "" {
			t.Errorf("a write from after the backup is there: %s", found)
		}
	}

	first.kubectl("delete namespace shop")
	first.kubectl("create configmap later")
	checkWatch := c.beginWatch(first.kubectl)
	oldID, oldPrograms := c.clusterIDs(first)[0], c.programs()
	c.refuses(plan.RefusedDataLoss, "restore", "--snapshot", file)
	c.Expect(0, append([]string{"plan", "--out", "plan.json"}, restoreOf(file)...)...)
	c.killAtEveryStep(third.Host, func(plan.Step) { c.clusterIDs(c.nodes...) })
	restored(oldID, oldPrograms, checkWatch)
	c.expectClean()

	// No node has any of /etc/kubernetes, and so no key for the Secrets. One still has its data and its kubelet's folder.
	first.kubectl("create configmap later")
	checkWatch = c.beginWatch(first.kubectl)
	oldID, oldPrograms = c.clusterIDs(first)[0], c.programs()
	// A kubelet that runs would end the pods at a moment of its own choosing.
	third.Sh("systemctl stop kubelet; rm -r /etc/kubernetes")
	for _, n := range []*kubeadmNode{first, second} {
		n.loseDisk()
		n.installPrograms()
	}
	c.says(c.Expect(5, append([]string{"plan"}, restoreOf(file)...)...), "has an etcd that muster cannot read")
	third.Sh("pkill -x etcd; while pgrep -x etcd; do sleep 0.2; done")
	c.says(c.Expect(0, append([]string{"plan", "--out", "plan.json"}, restoreOf(file)...)...), "restore-files", "copy-files")
	for _, action := range []string{"restore-files", "copy-files"} {
		c.killAt("action="+action, third.Host, "sleep 0.3")
		c.clearLocks()
	}
	c.Expect(0, "apply", "plan.json", "--yes")
	restored(oldID, oldPrograms, checkWatch)
	c.expectClean()
}

func TestKubeadmRestoreOntoNewNamesKeepsWorkloadsOff(t *testing.T) {
	t.Parallel()
	c := newKubeadm(newSite(t), "cp-1", "cp-2")
	first, second := c.nodes[0], c.nodes[1]
	c.Inventory(first.Address)
	file := testbed.Decode[agent.Backups](c.Site, c.Expect(0, "backup", "--to", "backups", "-o", "json")).Clusters[0].File
	first.loseDisk()
	first.Sh("hostnamectl set-hostname new-1")
	first.installPrograms()
	c.Inventory(first.Address, second.Address)
	c.Expect(0, append([]string{"plan", "--out", "plan.json"}, restoreOf(file)...)...)
	c.Expect(0, "apply", "plan.json", "--yes")
	for _, name := range []string{"new-1", "cp-2"} {
		first.kubectl("get nodes -l node-role.kubernetes.io/control-plane --field-selector metadata.name=" + name +
			" -o 'jsonpath={.items[0].spec.taints[*].key}' | grep node-role.kubernetes.io/control-plane")
	}
}
