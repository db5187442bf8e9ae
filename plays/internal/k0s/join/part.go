// Package join is rejoin, add-member and replace-member, and the joins of a rebuild.
package join

import "muster/plays/internal/engine"

// Part has what the files of this package declare.
var Part = engine.NewPart()
