package k0s

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"muster/cluster"
)

// coloredLine is how kine 0.16 logs, even into a pipe, with the colors taken out.
var coloredLine = regexp.MustCompile(`^([A-Z]{4})\[[^\]]*\] (.*?) *$`)

var coloredLevels = map[string]string{"ERRO": "error", "FATA": "fatal"}

// kineLine reads a line of kine's, which k0s passes on as the message of its own. It is JSON under --log-format=json.
func kineLine(outer logLine) logLine {
	line := logLine{at: outer.at, text: ansi.Strip(outer.text)}
	var entry struct{ Severity, Message string }
	switch colored := coloredLine.FindStringSubmatch(line.text); {
	case colored != nil:
		line.level, line.text = coloredLevels[colored[1]], colored[2]
	case strings.HasPrefix(line.text, "time="):
		line.readFields(time.UTC)
	case json.Unmarshal([]byte(line.text), &entry) == nil:
		line.level, line.text = entry.Severity, entry.Message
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
