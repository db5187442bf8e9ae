package plays

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"muster/cluster"
)

const defaultDrainSeconds = 300

// Return is what every step of rejoin knows of the host that is to come back.
type Return struct {
	Host     cluster.HostID `json:"host"`
	Hostname string         `json:"hostname"`
	// CA is the etcd CA that the host had when the plan was made.
	CA cluster.Fingerprint `json:"ca,omitempty"`
	// Outage is set if the plan accepts that the join costs quorum for a while.
	Outage bool `json:"outage,omitempty"`
	// DrainSeconds is set if the host's Node is drained first.
	DrainSeconds int `json:"drainSeconds,omitempty"`
}

// HostsCalled lists the controllers that a host's ID, address or name designates.
func HostsCalled(obs *cluster.Observation, designation string) []cluster.HostID {
	var found []cluster.HostID
	r := callRoll(obs)
	for _, h := range obs.Hosts {
		called := string(h.ID) == designation || sameAddress(h.Address, designation) || sameAddress(h.Hostname, designation)
		if id := r.firstEntry(h.ID); called && !h.Worker && !slices.Contains(found, id) {
			found = append(found, id)
		}
	}
	return found
}

func (p *planner) rejoin() {
	for i, id := range p.hostsToRejoin() {
		if p.obs.MKE4 && i > 0 {
			p.note("%s must wait until mkectl has brought the first host back; plan again then.", id)
			continue
		}
		p.atomically(func() { p.rejoinHost(p.obs.Host(id)) })
	}
}

func (p *planner) hostsToRejoin() (hosts []cluster.HostID) {
	request := p.request
	switch m := p.member(request.Member); {
	case request.Finding != "":
		for _, f := range p.findings(Version{}) {
			if f.Code == request.Finding && f.Host != "" {
				hosts = append(hosts, f.Host)
			} else if f.Code == request.Finding {
				p.refuse(refuse(RefusedUnseen, "add its host to the inventory", "refusing to rejoin %s: its host is not known", f.Subject))
			}
		}
	case p.obs.Host(request.Host) != nil:
		hosts = append(hosts, request.Host)
	case m != nil && m.host != nil:
		hosts = append(hosts, m.host.ID)
	case m != nil || !p.confirmed:
		p.refuse(refuse(RefusedUnseen, "run `muster audit` to see why", "refusing to rejoin %s: its host is not known", request.Member))
	case p.departed(request.Member).host != nil:
		hosts = append(hosts, p.departed(request.Member).host.ID)
	default:
		p.note("%s is not a member.", request.Member)
	}
	return hosts
}

func (p *planner) rejoinHost(h *cluster.Host) {
	was, old := *h, p.memberOn(h)
	back := &Return{Host: h.ID, Hostname: cmp.Or(p.request.Hostname, strings.ToLower(h.Hostname)), CA: h.Etcd.CA, Outage: p.request.AllowOutage}
	if h.K0s.Workloads {
		back.DrainSeconds = cmp.Or(p.request.DrainSeconds, defaultDrainSeconds)
	}
	base := Step{Host: h.ID, Finding: p.request.Finding, Return: back, Before: p.expected()}
	for _, d := range []Decision{p.mayRejoin(base), p.belongsHere(h)} {
		if d.Ruling != Go {
			p.refuse(d)
			return
		}
	}
	if old != nil {
		base.MemberID = old.ID
	}
	base.Helper, back.Outage = p.helper(base.MemberID).host.ID, p.joinCostsQuorum(h)
	if !p.prepareToRejoin(base, h) || !p.leaveToRejoin(base, p.member(base.MemberID)) {
		return
	}
	if p.obs.MKE4 {
		p.handOverToMKE(back)
	} else {
		p.comeBack(base, &was)
	}
	// A host that is stopped does not say whether it is a worker, or was drained by an earlier plan.
	if was.K0s.Workloads || was.K0s.Version == "" {
		p.add(base.onNode(nodeNameOf(&was)).with(ActionUncordon, base.Helper, "let pods back, if its Node is there and the cordon is muster's").only(Always))
	}
}

func (p *planner) handOverToMKE(back *Return) {
	const mkectl = "mkectl node %s --scope=controller+worker --hosts-path HOSTS.yaml"
	p.plan.LeftToDo = append(p.plan.LeftToDo,
		fmt.Sprintf("MKE keeps its own record of its nodes. Write a HOSTS.yaml that lists %s alone, and run: "+mkectl, back.Host, "remove"),
		fmt.Sprintf("On %s, run: hostnamectl set-hostname %s", back.Host, back.Hostname),
		fmt.Sprintf("Then run: "+mkectl, "add"))
}

// with gives a copy of a step that runs on the given host.
func (s Step) with(action Action, host cluster.HostID, reason string) Step {
	s.Action, s.Host, s.Reason = action, host, reason
	return s
}

func (s Step) onNode(name string) Step {
	s.Resource = cluster.Resource{Kind: cluster.KindNode, Name: name}
	return s
}

func (s Step) only(when When) Step {
	s.When = when
	return s
}

func nodeNameOf(h *cluster.Host) string { return strings.ToLower(cmp.Or(h.K0s.NodeName, h.Hostname)) }

// prepareToRejoin gives the service its token file while the member is still
// whole: from then on, no start without data can found a new cluster.
func (p *planner) prepareToRejoin(base Step, h *cluster.Host) bool {
	if !p.try(base.with(ActionCheckJoin, h.ID, "check the disk, and the peer and join ports both ways, before anything changes")) ||
		!p.obs.MKE4 && !p.try(base.with(ActionRequireToken, h.ID, "without a token file, k0s would found a new cluster; its other flags stay")) {
		return false
	}
	return base.Return.DrainSeconds == 0 || p.try(base.onNode(nodeNameOf(h)).with(ActionDrain, base.Helper, "move its pods away, within their disruption budgets"))
}

func (p *planner) leaveToRejoin(base Step, old *member) bool {
	l := leftovers{host: p.obs.Host(base.Host)}
	if p.isImpostor(l.host) {
		p.try(base.with(ActionStop, base.Host, "it passes for the member with other data, and etcd declines the removal while it keeps reconnecting"))
		old = p.member(old.ID)
	}
	if old != nil {
		l = p.leftoversOf(old)
		if _, ok := p.takeOut(old, Step{Finding: base.Finding, Return: base.Return}); !ok {
			return false
		}
	} else if o, ok := p.object(strings.ToLower(nextName(l.host))); ok && p.member(o.MemberID) == nil {
		l.id, l.name, l.objects = o.MemberID, o.Name, []cluster.Object{o}
	}
	if !p.obs.MKE4 {
		p.vacate(l.id)
	}
	p.cleanUpAfter(l, Step{Finding: base.Finding, Return: base.Return})
	return true
}

func (p *planner) comeBack(base Step, was *cluster.Host) {
	back, join := base.Return, base.with(ActionJoin, base.Host, "join with a short-lived token from "+string(base.Helper)+", and wait until the new member votes")
	join.Outage = back.Outage
	p.add(base.with(ActionSetAside, base.Host, "keep the old data, out of the way"))
	if was.Hostname != back.Hostname {
		p.add(base.with(ActionSetHostname, base.Host, "take the new name, now and at each boot"))
	}
	if !p.try(join) {
		return
	}
	// The token goes first, so that k0s cannot add itself while it is being stopped.
	p.add(base.with(ActionRevokeToken, base.Helper, "invalidate the token").only(Always))
	p.add(base.with(ActionRemoveNewcomer, base.Helper, "remove the half-joined member, while there is quorum to do so").only(OnFailure))
	p.add(base.with(ActionAbandonJoin, base.Host, "stop k0s there; the same apply then tries the join again").only(OnFailure))

	node := nodeNameOf(was)
	switch renamed := node != nodeNameOf(p.obs.Host(base.Host)); {
	case back.DrainSeconds > 0 && renamed:
		p.try(base.onNode(node).with(ActionDeleteObject, base.Helper, "the kubelet registers under the new name"))
	case renamed && was.K0s.Version == "":
		p.plan.LeftToDo = append(p.plan.LeftToDo, fmt.Sprintf("If %s was also a worker, delete its old Node.", node))
	}
	p.noteReturn(back, was)
}

func (p *planner) noteReturn(back *Return, was *cluster.Host) {
	if back.Outage {
		p.note("k0s %s joins as a voter at once. From one voter to two, there is no quorum until the new one runs; "+
			"if it never does, only a restore brings the cluster back.", was.K0s.DiskVersion)
	}
	if back.CA != "" && !p.sharesCA(was) {
		p.note("WARNING: %s has another cluster's CA and data, which are set aside. Make sure that no other cluster counts on it.", was.ID)
	}
	if was.CloudInit && was.Hostname != back.Hostname {
		p.note("WARNING: cloud-init may set the old name again at the next boot of %s. Set preserve_hostname: true in /etc/cloud/cloud.cfg.", was.ID)
	}
	if !strings.EqualFold(was.Hostname, back.Hostname) {
		p.plan.LeftToDo = append(p.plan.LeftToDo, fmt.Sprintf("Change %s to %s wherever else it stands, as in /etc/hosts, DNS and k0sctl.yaml.", was.Hostname, back.Hostname))
	}
}
