package e2e

import "testing"

// These tests share a cluster among their parts, since a boot takes half a minute.
// A part that needs the founder as it was installed comes first, and one that leaves the cluster broken comes last.

func TestK0sMembersAndObjects(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"WipedOrRemoved", (*k0sCluster).controllersThatWereWipedOrRemovedBehindItsBack},
		part{"StrayObjects", (*k0sCluster).strayObjectsAndDriftingNames})
}

func TestK0sIdentityAndQuorum(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"WhoIsWho", (*k0sCluster).knowsWhoIsWho},
		part{"LostQuorum", (*k0sCluster).lostQuorumAndMembersThatNeverStarted})
}

func TestK0sCertificatesAndProxies(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Certificates", (*k0sCluster).incidentsWithCertificates},
		part{"Proxies", (*k0sCluster).incidentsWithProxiesVersionsAndDivergedData})
}

func TestK0sSpaceAndEtcdFlags(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Space", (*k0sCluster).incidentsWithSpace},
		part{"EtcdFlags", (*k0sCluster).etcdFlagsOfItsOwn})
}

func TestK0sRestartAndGrowth(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Watch", (*k0sCluster).watchSeesEachChange},
		part{"Restart", (*k0sCluster).rollingRestartChangesAFlag},
		part{"Growth", (*k0sCluster).growsFromThreeControllersToFive})
}

func TestK0sRecoverAndRestore(t *testing.T) {
	t.Parallel()
	shareK0s(t,
		part{"Recover", (*k0sCluster).recoversWithTwoOfThreeDisksLost},
		part{"Restore", (*k0sCluster).restoresAfterANamespaceWasDeleted})
}

// A part is a subtest that begins on three healthy controllers, node-1 to node-3. It can be run alone.
type part struct {
	name string
	run  func(*k0sCluster)
}

// shareK0s runs the parts in order on one cluster. After a part has failed, the next gets a new one.
func shareK0s(t *testing.T, parts ...part) {
	t.Helper()
	var c *k0sCluster
	for _, p := range parts {
		if c == nil {
			c = newK0s(t, "node-1", "node-2", "node-3")
		}
		passed := c.subtest(p.name, func() {
			c.outage = false
			c.finds()
			c.startsBefore = c.allStarts()
			p.run(c)
		})
		if !passed {
			c = nil
		}
	}
}
