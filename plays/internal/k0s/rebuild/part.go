// Package rebuild is recover and restore. Both make a new cluster on one host, and have the others join it.
package rebuild

import "muster/plays/internal/engine"

// Part has what the files of this package declare.
var Part = engine.NewPart()
