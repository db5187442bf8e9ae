package source

import "slices"

// AddWorker adds the worker that read returns.
// A mistake in it goes into [Host.Mistake] and does not fail the load, so that it stops no repair of the control plane.
func (c *Cluster) AddWorker(f *File, at Position, read func() Host) {
	errs, warnings := f.Errs, len(f.Fleet.Warnings)
	f.Errs = nil
	h := read()
	h.Source, h.Worker = at, true
	if len(f.Errs) > 0 {
		h.Mistake = f.Errs[0]
	}
	f.Errs, f.Fleet.Warnings = errs, f.Fleet.Warnings[:warnings]
	isController := func(other Host) bool { return h.Mistake == nil && other.Route() == h.Route() }
	if !h.Reset && !slices.ContainsFunc(c.Hosts, isController) {
		c.Workers = append(c.Workers, h)
	}
}
