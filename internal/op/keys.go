package op

import (
	"strings"

	"muster/cluster"
)

// SyncKeys copies files from a peer, and then carries out Then. It keeps those that it replaces in [AsideFolder] within KeepIn.
// Any failure before the first change is [ErrBlocked].
type SyncKeys struct {
	From   cluster.HostID
	Copies []Copy
	KeepIn string
	Then   []Op
}

// A Copy is one file's path on the peer, and on the host.
type Copy struct {
	From, To string
	// Public, if set, is what the file must hold. KeyOf, if set, is the peer's public file whose key it must be.
	Public []cluster.Fingerprint
	KeyOf  string
}

func (o SyncKeys) Text() string {
	var files Argv
	for _, c := range o.Copies {
		files = append(files, c.To)
	}
	var then []string
	for _, next := range o.Then {
		then = append(then, next.Text())
	}
	return strings.Join(then, " && ") + " " +
		describe("first these come from %s, and the old ones go to %s: %s", o.From, asideIn(o.KeepIn), files)
}
