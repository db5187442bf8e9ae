// Package logs finds the line of a log that says why a program has ended.
package logs

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
)

// An entry is one line of a log. etcd logs JSON; a plain line, as from Go's runtime, has only a Message.
type entry struct {
	Level   string `json:"level"`
	Message string `json:"msg"`
	Error   string `json:"error"`
}

func parse(line string) entry {
	var e entry
	if json.Unmarshal([]byte(line), &e) != nil || e.Message == "" {
		return entry{Message: line}
	}
	return e
}

func (e entry) String() string {
	if e.Error == "" {
		return e.Message
	}
	return e.Message + ": " + e.Error
}

var (
	fatalLine = regexp.MustCompile(`^(panic: |fatal error: |Error: |F\d{4} |E\d{4} .*"command failed"|` +
		`flag provided but not defined|flag needs an argument|invalid (boolean )?value |bad flag syntax|Failed to start: )`)
	// etcd ends after these warnings. Any other may be routine, as those about a peer are.
	closingWarning = regexp.MustCompile(`^(failed to verify flags|failed to start etcd|server error)$`)
	frame          = regexp.MustCompile(`^((?:[a-z0-9-]+\.)+[a-z]+/[\w./-]*?[\w-]+)\.[\w(]`)
)

// closingLines is how near the end of the log a warning must be to count as the reason for the exit.
const closingLines = 3

// LastWords returns the line of one run that says why it ended, or "" if none does.
func LastWords(lines []string) string {
	for i, line := range lines {
		e := parse(line)
		switch {
		case e.Level == "fatal" || e.Level == "panic":
			return e.String()
		case e.Level == "" && fatalLine.MatchString(line):
			return line + panicOrigin(lines[i+1:])
		}
	}
	for _, line := range slices.Backward(lines[max(0, len(lines)-closingLines):]) {
		if e := parse(line); e.Error != "" && closingWarning.MatchString(e.Message) {
			return e.String()
		}
	}
	return ""
}

// panicOrigin names the package in which a panic began. "index out of range" says
// little by itself, and much if it is in the database's code.
func panicOrigin(trace []string) string {
	for _, line := range trace {
		if match := frame.FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, "go.uber.org/") {
			return " (in " + match[1] + ")"
		}
	}
	return ""
}

// Quote collapses a line's white space, redacts its secrets and escapes its control characters.
func Quote(line string, secrets ...string) string {
	// A known secret must be matched as it is, and a pattern may span a line break.
	words := strings.Fields(redact.Text(line, secrets...))
	return script.Printable(redact.Text(strings.Join(words, " ")))
}

// OfPod is LastWords for a container's log in Docker's or the CRI's format. It returns "" after a shutdown by a signal.
func OfPod(log []byte) string {
	var lines []string
	for line := range strings.Lines(string(log)) {
		var docker struct {
			Log string `json:"log"`
		}
		_ = json.Unmarshal([]byte(line), &docker)
		// The CRI's format is "TIME STREAM TAG TEXT".
		fields := strings.SplitN(line, " ", 4)
		lines = append(lines, strings.TrimSuffix(cmp.Or(docker.Log, fields[len(fields)-1]), "\n"))
	}
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "received signal; shutting down") }) {
		return ""
	}
	return LastWords(lines)
}
