package agent

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/inventory"
	"muster/plays"
)

// Plan is what is to be done to a fleet. It names hosts and holds no credentials.
type Plan struct {
	Header
	Digest    Digest              `json:"digest"`
	CreatedAt time.Time           `json:"createdAt"`
	Plays     []plays.Play        `json:"plays"`
	Clusters  []plays.ClusterPlan `json:"clusters"`
}

// Request asks for one play on a selection of clusters.
type Request struct {
	Play plays.Play
	inventory.Selection
	// Member is a hex ID, a name or a peer address. It must match exactly one
	// member in the whole selection.
	Member string
	// Standing marks a request that is made again and again, as under `plays:`.
	// Member must then be a hex ID, and it is no error if that has left.
	Standing bool
	// AllowOutage permits a restart in a cluster of one or two voters.
	AllowOutage bool
	// AllowRemoval lets the play repair remove members that nobody named.
	AllowRemoval bool
	// AllowReboot lets repair-machine-config reboot nodes.
	AllowReboot bool
}

// Requests returns the inventory's own `plays:`.
func Requests(fleet *inventory.Fleet) []Request {
	var requests []Request
	for _, p := range fleet.Plays {
		requests = append(requests, requestOf(p))
	}
	return requests
}

func requestOf(p inventory.Play) Request {
	return Request{
		Play: plays.Play(p.Play), Selection: p.Selection, Member: p.Member, Standing: true,
		AllowOutage: p.AllowOutage, AllowRemoval: p.AllowRemoval,
	}
}

// Check finds the mistakes that need no look at a host.
func (r Request) Check() error {
	switch {
	case !slices.Contains(plays.Plays(), r.Play):
		return fmt.Errorf("there is no play %q, only %s", r.Play, joined(plays.Plays()))
	case (r.Play == plays.RemoveMember || r.Play == plays.ReplaceMember) && r.Member == "":
		return fmt.Errorf("%s needs a member: a hex ID, a name or a peer address", r.Play)
	case r.AllowReboot && r.Play != plays.RepairMachineConfig:
		return fmt.Errorf("allowing reboots means something to repair-machine-config only, not to %s", r.Play)
	case r.Member != "" && !r.Play.TakesMember():
		return fmt.Errorf("%s takes no member: it works on whole clusters", r.Play)
	case r.AllowRemoval && r.Play != plays.Repair:
		return fmt.Errorf("allowing removals means something to repair only, not to %s", r.Play)
	}
	return nil
}

// Settle is how long a learner should be watched before planning these requests.
func Settle(requests []Request) time.Duration {
	if slices.ContainsFunc(requests, func(r Request) bool { return r.AllowRemoval || r.Play == plays.RemoveLearner && r.Member == "" }) {
		return RemovalSettle
	}
	return DefaultSettle
}

// ErrUnseen is wrapped by an error that a fuller observation might not have.
var ErrUnseen = errors.New("part of the selection could not be seen")

// NewPlan plans the requests, in order. A learner that was watched for less
// than settle is not removed unless it is named.
func NewPlan(observations *Observations, requests []Request, settle time.Duration) (*Plan, error) {
	plan := &Plan{Header: header(KindPlan), CreatedAt: now(), Clusters: []plays.ClusterPlan{}}
	asked := make([][]plays.Request, len(observations.Clusters))
	for _, request := range requests {
		chosen, member, err := request.resolve(observations)
		if err != nil {
			return nil, err
		}
		for _, i := range chosen {
			asked[i] = append(asked[i], plays.Request{
				Play: request.Play, Member: member, AllowOutage: request.AllowOutage, AllowRemoval: request.AllowRemoval,
				AllowReboot: request.AllowReboot, SettleSeconds: int(settle.Seconds()),
			})
		}
		if !slices.Contains(plan.Plays, request.Play) {
			plan.Plays = append(plan.Plays, request.Play)
		}
	}
	for i := range observations.Clusters {
		if len(asked[i]) > 0 {
			plan.Clusters = append(plan.Clusters, plays.PlanCluster(&observations.Clusters[i], asked[i]...))
		}
	}
	var err error
	plan.Digest, err = seal(plan)
	return plan, err
}

// resolve returns the indexes of the clusters that a request is about, and its member.
func (r Request) resolve(observations *Observations) (chosen []int, member cluster.MemberID, err error) {
	match, err := r.Compile()
	if err = errors.Join(err, r.Check()); err != nil {
		return nil, 0, err
	}
	for i := range observations.Clusters {
		if selects(match, &observations.Clusters[i]) {
			chosen = append(chosen, i)
		}
	}
	switch {
	case r.Member == "":
		return chosen, 0, nil
	case r.Standing && len(chosen) > 1:
		return nil, 0, fmt.Errorf("the removal of %s selects %d clusters; name one", r.Member, len(chosen))
	case r.Standing:
		member, err = cluster.ParseMemberID(r.Member)
		return chosen, member, err
	}
	return findMember(observations, chosen, r.Member)
}

func findMember(observations *Observations, among []int, designation string) (chosen []int, member cluster.MemberID, err error) {
	var matches, unseen []string
	for _, i := range among {
		obs := &observations.Clusters[i]
		if d := plays.Diagnose(obs, plays.Version{}); len(d.Members) == 0 && !d.Complete {
			unseen = append(unseen, string(obs.Name))
		}
		for _, m := range plays.Candidates(obs, designation) {
			chosen, member, matches = []int{i}, m.ID, append(matches, fmt.Sprintf("%s in %s", m, obs.Name))
		}
	}
	switch {
	case len(matches) > 1:
		return nil, 0, fmt.Errorf("%q matches %d members: %s; give the ID, and narrow with --cluster", designation, len(matches), joined(matches))
	case len(unseen) > 0:
		return nil, 0, fmt.Errorf("%w: %q may be a member of %s, which gave no member list; run `muster audit` to see why, or narrow with --cluster",
			ErrUnseen, designation, joined(unseen))
	case len(matches) == 0:
		return nil, 0, fmt.Errorf("%q is the ID, name or peer address of no member; it may have been removed already, and `muster audit --all` lists them", designation)
	}
	return chosen, member, nil
}

// joined lists up to ten items.
func joined[S ~string](items []S) string {
	var texts []string
	for _, item := range items[:min(len(items), 10)] {
		texts = append(texts, string(item))
	}
	if len(items) > len(texts) {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-len(texts)))
	}
	return strings.Join(texts, ", ")
}

// Steps counts the steps of all clusters.
func (p *Plan) Steps() int {
	n := 0
	for _, c := range p.Clusters {
		n += len(c.Steps)
	}
	return n
}

// Refused reports whether a guard refused anything.
func (p *Plan) Refused() bool {
	return slices.ContainsFunc(p.Clusters, func(c plays.ClusterPlan) bool { return len(c.Refusals) > 0 })
}

// Complete reports whether all was seen that could have added to the plan.
func (p *Plan) Complete() bool {
	return !slices.ContainsFunc(p.Clusters, func(c plays.ClusterPlan) bool { return len(c.Gaps) > 0 })
}

// ReadPlan reads a plan that was written as JSON. It refuses one that is cut
// short, edited, of another kind or from a newer release.
func ReadPlan(from io.Reader) (*Plan, error) {
	text, _, err := readDocument(from, KindPlan)
	if err != nil {
		return nil, err
	}
	plan, err := decode[Plan](text)
	if err != nil {
		return nil, err
	}
	seen := map[cluster.Name]bool{}
	for _, c := range plan.Clusters {
		if seen[c.Name] {
			return nil, fmt.Errorf("the plan has the cluster %q twice; make it again", c.Name)
		}
		seen[c.Name] = true
		for _, step := range c.Steps {
			if !step.Action.Known() {
				return nil, fmt.Errorf("step %d of %q has the action %q, which this muster does not know; upgrade muster", step.ID, c.Name, step.Action)
			}
		}
	}
	return plan, nil
}
