// Package etcd is the findings, actions and plays that hold on every distribution.
// Each distribution takes from it what it has, and adds its own guards.
package etcd

import (
	"slices"

	"muster/plays/internal/engine"
)

var checks []engine.Check

func addCheck(c engine.Check) { checks = append(checks, c) }

// Checks are the findings that every distribution has, followed by its own.
func Checks(own []engine.Check) []engine.Check { return slices.Concat(checks, own) }
