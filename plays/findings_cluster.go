package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

func (r *roll) clusterFindings() []Finding {
	var found []Finding
	name, t := string(r.obs.Name), r.tally()
	if r.contested {
		return []Finding{r.contest()}
	}
	if r.quorumLost() {
		found = append(found, r.noQuorum())
	}
	for _, alarm := range r.alarms {
		message := fmt.Sprintf("etcd has raised %s", alarm.Kind)
		if m := r.member(alarm.Member); m != nil {
			found = append(found, r.memberFinding(EtcdAlarm, m, message))
		} else {
			found = append(found, r.finding(EtcdAlarm, name, message))
		}
	}
	if r.confirmed && !r.objectsKnown() {
		found = append(found, r.finding(APIUnavailable, name,
			"etcd is well, but the objects cannot be read: "+cmp.Or(r.obs.Objects.Problem, "no API server answered")))
	}
	if r.confirmed && r.marginKnown() && t.Margin() == 0 {
		f := r.finding(NoFaultTolerance, name,
			fmt.Sprintf("%d of %s healthy and %d needed: the next failure costs quorum", t.Healthy, count(t.Voters, "voter"), t.Quorum()))
		if t.Voters == 1 {
			f.Severity = Info
		}
		if i := slices.IndexFunc(r.holders, r.expelled); t.Healthy == t.Voters && i >= 0 && r.runs(Rejoin) {
			f.Remedy = fmt.Sprintf("%s is in the inventory and is no member: bring it back, or join another controller.", r.holders[i].ID)
			f.Command, f.Host = r.rejoinCommand(r.holders[i]), r.holders[i].ID
		} else if t.Healthy == t.Voters {
			f.Remedy = "Join further controllers, to make three or five."
		}
		found = append(found, f)
	}
	if n := len(r.controllers()); r.obs.MKE3 && r.distribution() == cluster.NoDistribution && n > 0 && n%2 == 0 {
		found = append(found, r.finding(ManagerCountEven, name, fmt.Sprintf("%d managers; the upgrade to MKE 4 wants an odd number", n)))
	}
	return found
}

// quorumLost takes evidence: a member that says it has no leader, or too many
// that were seen to fail. Hosts that muster cannot reach are no evidence.
func (r *roll) quorumLost() bool {
	if r.confirmed || r.contested {
		return false
	}
	failing, unasked := 0, 0
	for _, h := range r.holders {
		if answers(h) && h.Etcd.Status.Leader == 0 {
			return true
		}
		if !h.Etcd.Running || h.Etcd.Access != cluster.AccessNone {
			failing++
		} else {
			unasked++
		}
	}
	size := r.tally().Voters
	if size == 0 && unasked > 0 {
		// The stopped hosts may have been removed, and those that run be the whole cluster.
		return false
	}
	if size == 0 {
		size = len(r.controllers())
	}
	return failing > 0 && !cluster.Tally{Voters: size, Healthy: size - failing}.HasQuorum()
}

func (r *roll) noQuorum() Finding {
	message := "no etcd answers on the controllers that were reached"
	if t := r.tally(); t.Voters > 0 {
		message = fmt.Sprintf("no member that was reached has quorum; %d of %s are needed", t.Quorum(), count(t.Voters, "voter"))
	}
	f := r.finding(NoQuorum, string(r.obs.Name), message)
	if len(r.etcdDown()) == 0 && r.runs(RestoreQuorum) {
		f.Command = ""
		f.Remedy = "No stopped voter is in reach. Bring the missing hosts back or mend the network between the peers. " +
			"If a majority is lost for good, restore from a backup."
	}
	return f
}

func (r *roll) controllers() []*cluster.Host {
	var hosts []*cluster.Host
	for i := range r.obs.Hosts {
		if h := &r.obs.Hosts[i]; !h.Worker {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (r *roll) hostFindings() []Finding {
	var found []Finding
	for i := range r.obs.Hosts {
		switch h := &r.obs.Hosts[i]; {
		case h.Failure != nil:
			f := r.hostFinding(HostUnreachable, h, h.Failure.Error())
			f.Remedy = cmp.Or(h.Failure.Remedy, f.Remedy)
			found = append(found, f)
		case slices.Contains(r.outsiders, h) && !r.contested:
			found = append(found, r.hostFinding(SplitCluster, h, r.describeSplit(h)))
		case r.expelled(h) && h.Service.Active:
			found = append(found, r.hostFinding(RemovedMemberRunning, h,
				fmt.Sprintf("k0s is active on %s, which is no longer a member", h.Hostname)))
		case r.expelled(h) && h.Service.Enabled:
			found = append(found, r.hostFinding(RemovedMemberRunning, h,
				fmt.Sprintf("k0s is stopped on %s, which is no longer a member, but would start at the next boot", h.Hostname)))
		case r.leftOut(h) && !slices.Contains(r.outsiders, h):
			found = append(found, r.hostFinding(HostNotAMember, h,
				fmt.Sprintf("k0s is installed on %s, which is no member: have it rejoin, or take it out of the inventory", h.Hostname)))
		case len(r.members) == 0 && slices.Contains(r.etcdDown(), h):
			found = append(found, r.hostFinding(MemberDown, h, describeDown(h)))
		}
	}
	return found
}

// contest reports every reading, since the facts fit each.
func (r *roll) contest() Finding {
	f := r.finding(SplitCluster, string(r.obs.Name), r.describeContest())
	f.Command, f.Remedy = "", "Set no data aside. Take the hosts that do not belong here out of the inventory."
	if down := r.etcdDown(); len(down) > 0 && r.groups[0].silent() {
		f.Remedy = fmt.Sprintf("Set no data aside: the newest may be on %s. Start etcd there, so that it can say which cluster it is. "+
			"A controller that runs alone may be empty: keep clients away from it, and have it rejoin afterwards.", hostList(down))
		if r.runs(RestoreQuorum) {
			f.Command = r.command(RestoreQuorum)
		}
	}
	return f
}

func (r *roll) describeContest() string {
	var sides []string
	for _, g := range r.groups {
		state := "in a cluster of " + count(len(g.witness.Etcd.Members), "member")
		if g.silent() {
			state = "with data, and no answer from etcd"
		} else if len(g.witness.Etcd.Members) == 1 {
			state = "alone"
		}
		sides = append(sides, fmt.Sprintf("%s (%s)", hostList(g.hosts), state))
	}
	return "nothing shows which of these is the real cluster: " + strings.Join(sides, ", or ")
}

func (r *roll) configFindings() (found []Finding) {
	for _, h := range r.controllers() {
		if check := h.K0s.Config; check.Invalid && !r.noMemberOn(h) {
			f := r.hostFinding(ConfigInvalid, h, fmt.Sprintf("on %s, k0s rejects %s: %s", nameOf(h), check.File, check.Problem))
			if h.K0s.Version == "" && !h.Etcd.Running {
				f.Severity = Critical
			}
			found = append(found, f)
		}
	}
	return found
}

func (r *roll) describeSplit(h *cluster.Host) string {
	difference := "another member list"
	switch {
	case !r.sharesCA(h):
		difference = "another etcd CA"
	case !answers(h):
		difference = "other data"
	case slices.Equal(identityOf(h).IDs(), r.identity.IDs()):
		return fmt.Sprintf("%s follows the leader of %s, but its data goes back to another founding, and its clients read wrong answers",
			h.Hostname, hostList(r.holders))
	}
	message := fmt.Sprintf("%s has %s than %s", h.Hostname, difference, hostList(r.holders))
	if len(h.Etcd.Members) == 1 {
		message += ", and is a cluster of its own"
	}
	return message
}

func describeDown(h *cluster.Host) string {
	if h.Distribution != cluster.K0s {
		return fmt.Sprintf("the etcd pod on %s does not run; its data is there", h.ID)
	}
	if h.Service.Active {
		return fmt.Sprintf("k0s is active on %s, but its etcd does not run", h.ID)
	}
	return fmt.Sprintf("k0s is stopped on %s; its etcd data is there", h.ID)
}
