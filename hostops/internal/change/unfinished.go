package change

import (
	"context"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// RecordUnfinished notes on the host that a run has taken it out of service.
// An audit can then tell a run that was cut off, even on another machine and without its plan.
func (h *Host) RecordUnfinished(ctx context.Context, work cluster.Work) error {
	_, err := h.Call(ctx, FileLimit, "record_unfinished", script.Job{
		Inputs:     script.Inputs{"record": script.UnfinishedRecord, "work": string(work)},
		Privileged: maintenanceScript,
	})
	return err
}

// RecordFinished deletes that note, if there is one.
func (h *Host) RecordFinished(ctx context.Context) error {
	return h.RunCommand(ctx, FileLimit, []string{"rm", "-f", script.UnfinishedRecord})
}
