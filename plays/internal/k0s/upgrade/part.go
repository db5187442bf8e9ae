// Package upgrade is the verdict on an upgrade of k0s, the play that carries one out, and the versions that muster supports.
package upgrade

import "muster/plays/internal/engine"

// Part has what the files of this package declare.
var Part = engine.NewPart()
