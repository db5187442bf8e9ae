package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"muster/cluster"
	"muster/internal/op"
	"muster/internal/plan"
	"muster/inventory"
	"muster/plays"
)

// PlanOptions adjusts [Agent.Plan]. The zero value is usable.
type PlanOptions struct {
	// From are saved observations, on which the plan is made in place of fresh ones.
	From *Observations
	// Settle is how long a learner is watched, if not for as long as the requests call for.
	Settle *time.Duration
	// StateDir has the downloads and, unless a request names another place, the backups of upgrades.
	StateDir string
	// Reason and MusterVersion are written into the plan.
	Reason, MusterVersion string
}

// Plan is the one way from requests to a plan. It reads the files that they name, observes the fleet, and changes nothing.
func (a *Agent) Plan(ctx context.Context, fleet *inventory.Fleet, requests []plan.Request, options PlanOptions) (*Plan, error) {
	observations := options.From
	selected := len(fleet.Clusters)
	if observations != nil {
		selected = len(observations.Clusters)
	}
	requests = slices.Clone(requests)
	var choice []string
	for i, request := range requests {
		if request.Play.Spec().Rebuilds && selected > 1 {
			return nil, fmt.Errorf("%s works on one cluster, and %d are selected; name it with --cluster", request.Play, selected)
		}
		if request.Play.Spec().ChangesVersion && observations != nil {
			return nil, fmt.Errorf("%s is planned on the hosts themselves; leave --from out", request.Play)
		}
		if request.Play == plan.Restore && request.Backups != "" && selected == 1 {
			var err error
			if choice, err = a.chooseBackup(ctx, &requests[i], onlyCluster(fleet, observations)); err != nil {
				return nil, err
			}
		}
		if err := a.readFilesOf(ctx, fleet, &requests[i], options.StateDir); err != nil {
			return nil, err
		}
	}
	observing := observingFor(requests...)
	if options.Settle != nil {
		observing.Settle = *options.Settle
	}
	var err error
	if observations == nil {
		if observations, err = a.Observe(ctx, fleet, observing); err != nil {
			return nil, err
		}
	}
	for i := range requests {
		if requests[i].Play.Spec().ChangesVersion {
			requests[i].Accepted = acceptedIn(observations, fleet.Ignores)
			a.download(ctx, &requests[i], observations, options.StateDir)
		}
	}
	p, err := NewPlan(observations, requests, observing.Settle)
	if err != nil {
		return nil, err
	}
	for i := range p.Clusters {
		p.Clusters[i].Notes = slices.Concat(choice, p.Clusters[i].Notes)
	}
	p.ignoreUnreachable(observations, fleet.Ignores)
	p.Reason = options.Reason
	p.MusterVersion = options.MusterVersion
	p.Digest, err = seal(p)
	return p, err
}

func onlyCluster(fleet *inventory.Fleet, saved *Observations) cluster.Name {
	if saved != nil {
		return saved.Clusters[0].Name
	}
	return cluster.Name(fleet.Clusters[0].Name)
}

// ignoreUnreachable keeps a site that is known to be offline from setting the exit status. No guard is affected.
func (p *Plan) ignoreUnreachable(observations *Observations, rules []inventory.Ignore) {
	reasons := map[cluster.Name]string{}
	inForce := ignoresInForce(rules, observations.CreatedAt)
	for i := range observations.Clusters {
		obs := &observations.Clusters[i]
		if reason := inForce.codesFor(obs)[plan.HostUnreachable]; reason != "" && (plays.Criteria{}).Diagnose(obs).OnlyUnreachable() {
			reasons[obs.Name] = reason
		}
	}
	// No rule excuses work that is known to be left, such as a restart.
	isForAll := slices.ContainsFunc(p.Plays, func(play plan.Play) bool { return play.Spec().CanWait })
	rollsBack := slices.Contains(p.Plays, plan.Rollback)
	for i, c := range p.Clusters {
		if len(c.Gaps) > 0 && (!c.Unreachable || !isForAll) && !rollsBack {
			p.Clusters[i].GapsIgnored = reasons[c.Name]
		}
	}
}

func (a *Agent) readFilesOf(ctx context.Context, fleet *inventory.Fleet, request *plan.Request, stateDir string) (err error) {
	if err := errors.Join(readAssetsOf(request), checkBackupFlags(request)); err != nil {
		return err
	}
	if request.Play == plan.Rollback && request.SnapshotArg == "" && len(fleet.Clusters) == 1 {
		if err := a.findBackupToRollBack(ctx, request, cluster.Name(fleet.Clusters[0].Name), stateDir); err != nil {
			return err
		}
	}
	if request.ProgramArg != "" {
		program, err := FindProgram(request.ProgramArg)
		if err != nil {
			return err
		}
		request.Program = &program.Program
	}
	if request.SnapshotArg != "" && request.Snapshot == nil {
		request.Snapshot, err = a.InspectSnapshot(ctx, fleet, request.SnapshotArg)
	}
	return err
}

// observingFor says what a plan of the requests needs.
func observingFor(requests ...plan.Request) ObserveOptions {
	options := ObserveOptions{Settle: DefaultSettle}
	for _, r := range requests {
		spec := r.Play.Spec()
		if r.AllowRemoval || spec.RemovesUnnamed && r.MemberArg == "" {
			options.Settle = removalSettle
		}
		options.Needs = options.With(spec.Reads)
		options.LeavesWorkers = r.ControllersOnly && len(r.BundleArgs) == 0
		if options.Source != nil {
			options.Source = &op.Source{Snapshot: r.Snapshot}
		}
	}
	return options
}

// NewPlan plans the requests, in order. A learner that was watched for less than settle is not removed unless it is named.
func NewPlan(observations *Observations, requests []plan.Request, settle time.Duration) (*Plan, error) {
	p := &Plan{Header: header(KindPlan), CreatedAt: now(), CreatedBy: operator(), Clusters: []plan.ClusterPlan{}}
	asked := make([][]plan.Request, len(observations.Clusters))
	for _, request := range requests {
		if request.Play.Spec().Rebuilds && len(requests) > 1 {
			return nil, fmt.Errorf("%s must have a plan of its own", request.Play)
		}
		request.Settle = settle
		chosen, err := lookUp(&request, observations)
		if err != nil {
			return nil, err
		}
		for _, i := range chosen {
			asked[i] = append(asked[i], request)
		}
		if !slices.Contains(p.Plays, request.Play) {
			p.Plays = append(p.Plays, request.Play)
		}
		p.Program = cmp.Or(p.Program, request.Program)
	}
	for i := range observations.Clusters {
		if len(asked[i]) > 0 {
			p.Clusters = append(p.Clusters, plays.PlanCluster(&observations.Clusters[i], asked[i]...))
		}
	}
	var err error
	p.Digest, err = seal(p)
	return p, err
}
