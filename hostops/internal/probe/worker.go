package probe

import (
	"strconv"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
)

// WorkerScript has the parts of the probe that also serve a host without a control plane.
var WorkerScript = HelpersScript + leftoversScript + apiScript

// WorkerInputs are those of [WorkerScript].
func WorkerInputs() script.Inputs {
	return apiInputs(0).With(script.Inputs{
		"readiness": script.Yes(true), "between": etcd.Between, "log_lines": strconv.Itoa(logLines), "log_bytes": strconv.Itoa(logBytes),
	})
}

// ReadWorker reads what [WorkerScript] found. The host must have its Service.
func ReadWorker(h *cluster.Host, found script.Answers, trip Trip) {
	readClock(&h.Vitals, found, trip)
	h.Boot.ID = cluster.BootID(found.Fact("instance"))
	readNode(h, found)
	readLeftovers(h, found)
	h.Vitals.Time = h.Vitals.Time.UTC().Truncate(time.Millisecond)
}
