// Package objects is the findings and repairs of EtcdMember objects, with the play repair-cr.
package objects

import "muster/plays/internal/engine"

// Part has what the files of this package declare.
var Part = engine.NewPart()
