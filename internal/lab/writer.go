package lab

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const writesPath = "/practice/writes"

// Write keeps writing to the cluster, as its users would. The function that it
// returns stops that, counts the writes that were acknowledged, and fails if
// one of them is gone.
func (c *Cluster) Write() (audit func() (acknowledged int, err error)) {
	ctx, stop := context.WithCancel(c.fleet.ctx)
	acknowledged := make(chan []string, 1)
	c.fleet.work.Go(func() {
		var names []string
		for n := 0; pause(ctx, 25*time.Millisecond); n++ {
			attempt, done := context.WithTimeout(ctx, time.Second)
			var o Object
			o.Metadata.Name = strconv.Itoa(n)
			if c.throughQuorum(attempt, func(ctx context.Context, h *Host) error { return h.put(ctx, writesPath, o) }) == nil {
				names = append(names, o.Metadata.Name)
			}
			done()
		}
		acknowledged <- names
	})
	return func() (int, error) {
		stop()
		names := <-acknowledged
		var stored []Object
		if err := c.eventually(func(ctx context.Context, h *Host) (err error) {
			stored, err = h.collection(ctx, writesPath)
			return err
		}); err != nil {
			return 0, err
		}
		for _, name := range names {
			if !slices.ContainsFunc(stored, func(o Object) bool { return o.Metadata.Name == name }) {
				return 0, fmt.Errorf("write %s was acknowledged and is lost", name)
			}
		}
		return len(names), nil
	}
}
