package lab

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const writesPath = "/practice/writes"

// Write keeps writing to the cluster, as its users would, and returns once one write is acknowledged.
// The function that it returns stops that, and fails if an acknowledged write is gone.
func (c *Cluster) Write() (audit func() error) {
	ctx, stop := context.WithCancel(c.fleet.ctx)
	acknowledged := make(chan []string, 1)
	begun := make(chan struct{})
	c.fleet.work.Go(func() {
		var names []string
		for n := 0; pause(ctx, 25*time.Millisecond); n++ {
			attempt, done := context.WithTimeout(ctx, time.Second)
			var o Object
			o.Metadata.Name = strconv.Itoa(n)
			if c.throughQuorum(attempt, func(ctx context.Context, h *Host) error { return h.put(ctx, writesPath, o) }) == nil {
				if names = append(names, o.Metadata.Name); len(names) == 1 {
					close(begun)
				}
			}
			done()
		}
		acknowledged <- names
	})
	select {
	case <-begun:
	case <-ctx.Done():
	}
	return func() error {
		stop()
		names := <-acknowledged
		var stored []Object
		if err := c.eventually(func(ctx context.Context, h *Host) (err error) {
			stored, err = h.collection(ctx, writesPath)
			return err
		}); err != nil {
			return err
		}
		for _, name := range names {
			if !slices.ContainsFunc(stored, func(o Object) bool { return o.Metadata.Name == name }) {
				return fmt.Errorf("write %s was acknowledged and is lost", name)
			}
		}
		return nil
	}
}
