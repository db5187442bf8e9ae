package hostops

import (
	"context"
	"strings"
	"time"

	"muster/cluster"
)

const fileLimit = 15 * time.Second

func stamp() string { return time.Now().UTC().Format("20060102T150405.000Z") }

// SetAside renames files and folders where they are, in order, and returns
// their new names. It deletes nothing, and passes over what is not there.
func (c *Changer) SetAside(ctx context.Context, host cluster.Host, paths []string) (kept []string, err error) {
	packed, err := lines(paths)
	if err != nil {
		return nil, err
	}
	found, err := c.change(ctx, host, fileLimit, inputs{"paths": packed, "stamp": stamp()}, filesScript+"change() { ask move set_aside; }")
	for line := range strings.Lines(string(found["move"].stdout)) {
		kept = append(kept, printable(strings.TrimSpace(line)))
	}
	return kept, result(found, err, "move")
}
