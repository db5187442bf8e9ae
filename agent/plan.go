package agent

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"muster/cluster"
	"muster/internal/plan"
	"muster/plays"
)

// Plan is what is to be done to a fleet. It names hosts and holds no credentials.
type Plan struct {
	Header
	Digest    Digest    `json:"digest"`
	CreatedAt time.Time `json:"createdAt"`
	// CreatedBy is user@machine, and MusterVersion is the program's. Like CreatedAt they lie outside
	// the digest, so that whoever makes the same plan gets the same digest.
	CreatedBy     string `json:"createdBy,omitempty"`
	MusterVersion string `json:"musterVersion,omitempty"`

	// Reason is the operator's own, such as a ticket. Program is the one of --while-down; a stored plan may lack it.
	Reason  string        `json:"reason,omitempty"`
	Program *plan.Program `json:"program,omitempty"`

	Plays    []plan.Play        `json:"plays"`
	Clusters []plan.ClusterPlan `json:"clusters"`
}

// joined lists up to ten items.
func joined[S ~string](items []S) string {
	shown := texts(items[:min(len(items), 10)])
	if len(items) > len(shown) {
		shown = append(shown, fmt.Sprintf("and %d more", len(items)-len(shown)))
	}
	return strings.Join(shown, ", ")
}

func texts[S ~string](items []S) (all []string) {
	for _, item := range items {
		all = append(all, string(item))
	}
	return all
}

// Steps counts the steps of all clusters. What is left for later counts as one.
func (p *Plan) Steps() int {
	n := 0
	for _, c := range p.Clusters {
		if n += len(c.Steps); c.Later != nil {
			n++
		}
	}
	return n
}

// Refused reports whether a guard refused anything.
func (p *Plan) Refused() bool {
	return slices.ContainsFunc(p.Clusters, func(c plan.ClusterPlan) bool { return len(c.Refusals) > 0 })
}

// Complete reports whether all was seen that could have added to the plan.
func (p *Plan) Complete() bool {
	return !slices.ContainsFunc(p.Clusters, plan.ClusterPlan.Incomplete)
}

// ReadPlan reads a plan that was written as JSON. It refuses one that is cut
// short, edited, of another kind or from a newer release.
func ReadPlan(from io.Reader) (*Plan, error) {
	text, _, err := readDocument(from, KindPlan)
	if err != nil {
		return nil, err
	}
	p, err := decode[Plan](text)
	if err != nil {
		return nil, err
	}
	seen := map[cluster.Name]bool{}
	for _, c := range p.Clusters {
		if seen[c.Name] {
			return nil, fmt.Errorf("the plan has the cluster %q twice; make it again", c.Name)
		}
		seen[c.Name] = true
		if c.Later != nil && !c.Later.Play.Spec().CanWait {
			return nil, fmt.Errorf("the plan leaves %q for later in %q, which this muster does not do; upgrade muster",
				c.Later.Play, c.Name)
		}
		for _, step := range c.Steps {
			if !plays.Knows(step.Action) {
				return nil, fmt.Errorf("step %d of %q has the action %q, which this muster does not know; upgrade muster",
					step.ID, c.Name, step.Action)
			}
		}
	}
	return p, nil
}
