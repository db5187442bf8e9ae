package plays

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"muster/internal/plan"
	"muster/plays/internal/engine"
)

func TestASecondRuleCheckOrPlayPanics(t *testing.T) {
	for name, add := range map[string]func(*engine.Part){
		"rule":  func(p *engine.Part) { p.AddRule(plan.ActionRestart, engine.Rule{}, plan.RollingStep) },
		"check": func(p *engine.Part) { p.AddChecks(engine.Check{Code: plan.NoQuorum}) },
		"play":  func(p *engine.Part) { p.AddPlay(plan.Repair, func(*engine.Planner) {}) },
	} {
		t.Run(name, func(t *testing.T) {
			part := engine.NewPart()
			add(part)
			defer func() {
				if recover() == nil {
					t.Error("the second was accepted")
				}
			}()
			engine.Combine(part, part)
		})
	}
}

// Checks of one rank would be ordered by the names of their files.
func TestNoTwoChecksShareARank(t *testing.T) {
	taken := map[int]plan.Code{}
	for _, check := range slices.Concat(distributions, externalEtcd).Checks() {
		if other, isTaken := taken[check.Rank]; isTaken {
			t.Errorf("%s and %s both have the rank %d", other, check.Code, check.Rank)
		}
		taken[check.Rank] = check.Code
	}
}

func TestEveryPlayHasARowAndADistribution(t *testing.T) {
	for _, play := range plan.Plays() {
		if names, _ := DistributionsWith(play); len(names) == 0 {
			t.Errorf("no distribution has %s", play)
		}
	}
	for _, d := range distributions {
		for play := range d.Plays {
			if !play.Exists() {
				t.Errorf("%s has no row in internal/plan/plays.go", play)
			}
		}
	}
}

func TestTheEngineNamesNoPlay(t *testing.T) {
	table, err := os.ReadFile("../internal/plan/plays.go")
	names := regexp.MustCompile(`(\w+) +Play = `).FindAllSubmatch(table, -1)
	paths, _ := filepath.Glob("internal/engine/*.go")
	if err != nil || len(names) != len(plan.Plays()) || len(paths) == 0 {
		t.Fatalf("%d plays and %d files were found: %v", len(names), len(paths), err)
	}
	for _, path := range paths {
		source, _ := os.ReadFile(path)
		for _, name := range names {
			if regexp.MustCompile(`\bplan\.` + string(name[1]) + `\b`).Match(source) {
				t.Errorf("%s names %s; give the play's row a field instead", path, name[1])
			}
		}
	}
}
