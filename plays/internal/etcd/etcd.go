// Package etcd is the findings, actions and plays that hold on every distribution.
// Each distribution takes from it what it has, and adds its own guards.
package etcd

import (
	"muster/plays/internal/engine"
)

var part = engine.NewPart()

// Common returns a new part with the checks and plays that every distribution has, and with the given parts.
func Common(own ...*engine.Part) *engine.Part { return engine.Combine(append(own, part)...) }
