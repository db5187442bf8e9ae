package k0s

import (
	"regexp"
	"strings"
	"time"

	"muster/cluster"
)

// kineLine reads a line of kine's, which k0s passes on as the message of its own.
func kineLine(outer logLine) logLine {
	line := logLine{at: outer.at, text: outer.text}
	if strings.HasPrefix(line.text, "time=") {
		line.readFields(time.UTC)
	}
	return line
}

// kineCannotWork matches the errors that kine does not exit over. It tries to connect for five minutes, and passes a bad
// page or a full disk on to the API server.
var kineCannotWork = regexp.MustCompile(`Failed to ping database|database disk image is malformed|file is not a database|` +
	`database or disk is full|disk I/O error|readonly database`)

// A kineRun is what kine has logged in one run of k0s.
type kineRun struct {
	supervised
	failures int
	failure  logLine
}

func (k *kineRun) take(outer logLine) {
	switch line := kineLine(outer); {
	case !outer.output:
	case line.level == "fatal":
		outer.text = "Error: " + line.text
	case line.level == "error" && kineCannotWork.MatchString(line.text):
		k.failures++
		k.failure = line
	}
	k.supervised.take(outer)
}

func (k *kineRun) exit(now time.Time) cluster.Exit {
	// A database server that starts beside k0s is missed once or twice.
	const tolerated = 3
	if k.failures > tolerated && now.Sub(k.failure.at) < settled {
		return cluster.Exit{Program: "kine", Line: k.failure.text, Repeated: true, Runs: true}
	}
	exit := k.supervised.exit("kine", now)
	exit.Line = strings.TrimPrefix(exit.Line, "Error: ")
	return exit
}
