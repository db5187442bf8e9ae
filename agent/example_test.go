package agent_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"muster/agent"
	"muster/inventory"
	"muster/plays"
)

// Audit a fleet, and repair its stale objects.
func Example() {
	fleet, err := agent.LoadFleet([]string{"fleet.yaml"}, inventory.Options{})
	if err != nil {
		log.Fatal(err)
	}
	a := agent.New(agent.Options{})
	defer a.Close()
	seen, err := a.Observe(context.Background(), fleet, agent.ObserveOptions{Settle: agent.DefaultSettle})
	if err != nil {
		log.Panic(err)
	}
	plan, err := agent.NewPlan(seen, []agent.Request{{Play: plays.RepairCR}}, agent.DefaultSettle)
	if err != nil {
		log.Panic(err)
	}
	result, err := a.Apply(context.Background(), plan, fleet, agent.ApplyOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Count(agent.Applied), "clusters repaired")
}

// Plan from a file that `muster audit --save` wrote. No host is contacted.
func ExampleNewPlan() {
	file, err := os.Open("testdata/v1/observations.json")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	seen, err := agent.ReadObservations(file)
	if err != nil {
		log.Panic(err)
	}
	plan, err := agent.NewPlan(seen, []agent.Request{{Play: plays.RepairCR}}, 0)
	if err != nil {
		log.Panic(err)
	}
	for _, c := range plan.Clusters {
		for _, step := range c.Steps {
			fmt.Println(c.Name, step.Action, step.Finding)
		}
	}
	// Output:
	// edge-berlin restart-service cr-status-never-written
	// edge-berlin restart-service cr-status-stale
}
