package k0s

import (
	"time"

	"muster/cluster"
	"muster/hostops/internal/logs"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/script"
)

// staysUpAfter is how old a process must be to count. One that rejects a flag has exited by then,
// and k0s starts it again and again, so a probe may meet it alive.
const staysUpAfter = 3 * time.Second

// readStopped reads what k0s_report_components found.
func readStopped(h *cluster.Host, found script.Answers) {
	for _, component := range []cluster.Component{cluster.ControllerManager, cluster.Scheduler} {
		program := string(component)
		if _, age := probe.ReadProcess(found, "stat-"+program); found.Has("enabled-"+program) && age < staysUpAfter {
			h.Vitals.Stopped = append(h.Vitals.Stopped, cluster.Exit{Program: program, Line: lastWordsOf(program, h, found)})
			_, apiAge := probe.ReadProcess(found, "api-stat")
			h.Vitals.SettledSeconds = int(apiAge.Seconds())
		}
	}
}

// lastWordsOf is empty if the log was not read, or shows no exit of the program.
func lastWordsOf(program string, h *cluster.Host, found script.Answers) string {
	var p supervised
	now := h.Vitals.Time
	for _, line := range latestRun(parseLog(found["log"].Stdout, now.Location()), h.Service, now) {
		if line.component == program {
			p.take(line)
		}
	}
	if p.exits == 0 {
		return ""
	}
	_, secrets := redactedConfig(found)
	return logs.Quote(p.lastWords, secrets...)
}
