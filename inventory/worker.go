package inventory

import "slices"

// addWorker keeps a mistake with the worker, so that it stops no repair of the control plane.
func (c *Cluster) addWorker(f *file, at Position, read func() Host) {
	errs, warnings := f.errs, len(f.fleet.Warnings)
	f.errs = nil
	h := read()
	h.Source, h.Worker = at, true
	if len(f.errs) > 0 {
		h.Mistake = f.errs[0]
	}
	f.errs, f.fleet.Warnings = errs, f.fleet.Warnings[:warnings]
	isController := func(other Host) bool { return h.Mistake == nil && other.route() == h.route() }
	if !h.Reset && !slices.ContainsFunc(c.Hosts, isController) {
		c.Workers = append(c.Workers, h)
	}
}
