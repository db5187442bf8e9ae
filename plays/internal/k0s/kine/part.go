// Package kine is k0s without an etcd of its own: on kine, and as far as that is the same, on an external etcd.
package kine

import "muster/plays/internal/engine"

// Part has the checks and rules. The plays stand in for those of etcd, and so are listed by the distribution.
var Part = engine.NewPart()
