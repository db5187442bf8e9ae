package plays

import (
	"cmp"
	"fmt"
	"slices"

	"muster/cluster"
)

func (r *roll) clusterFindings() []Finding {
	var found []Finding
	name, t := string(r.obs.Name), r.tally()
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
			f.Command = r.rejoinCommand(r.holders[i])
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
	if r.confirmed {
		return false
	}
	failing := 0
	for _, h := range r.holders {
		if answers(h) && h.Etcd.Status.Leader == 0 {
			return true
		}
		if !h.Etcd.Running || h.Etcd.Access != cluster.AccessNone {
			failing++
		}
	}
	size := r.tally().Voters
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
		case slices.Contains(r.outsiders, h):
			found = append(found, r.hostFinding(SplitCluster, h, r.describeSplit(h)))
		case r.expelled(h) && h.Service.Active:
			found = append(found, r.hostFinding(RemovedMemberRunning, h,
				fmt.Sprintf("k0s is active on %s, which is no longer a member", h.Hostname)))
		case r.leftOut(h):
			found = append(found, r.hostFinding(HostNotAMember, h,
				fmt.Sprintf("k0s is installed on %s, which is no member: have it rejoin, or take it out of the inventory", h.Hostname)))
		case len(r.members) == 0 && slices.Contains(r.etcdDown(), h):
			found = append(found, r.hostFinding(MemberDown, h, describeDown(h)))
		}
	}
	return found
}

func (r *roll) describeSplit(h *cluster.Host) string {
	difference := "another member list"
	if h.Etcd.CA != r.identity.CA {
		difference = "another etcd CA"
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
