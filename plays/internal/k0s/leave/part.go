// Package leave is the removal of a k0s member, and the clean-up after it.
package leave

import "muster/plays/internal/engine"

// Part has what the files of this package declare.
var Part = engine.NewPart()
