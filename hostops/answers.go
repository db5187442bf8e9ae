package hostops

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"muster/cluster"
)

// An answer is one framed command of a script.
type answer struct {
	stdout, stderr []byte
	exit           int
}

// answers holds the frames that were closed, by name.
type answers map[string]answer

// parseAnswers passes over all that is outside a frame, such as banners.
func parseAnswers(mark string, stdout, stderr []byte) answers {
	found := answers{}
	eachFrame(mark, stdout, func(name string, body []byte, exit int) { found[name] = answer{stdout: body, exit: exit} })
	eachFrame(mark, stderr, func(name string, body []byte, _ int) {
		if a, ok := found[name]; ok {
			a.stderr = body
			found[name] = a
		}
	})
	return found
}

func eachFrame(mark string, stream []byte, take func(name string, body []byte, exit int)) {
	name, body := "", []byte(nil)
	parts := bytes.Split(stream, []byte("\n"+mark+" "))
	for _, part := range parts[1:] {
		header, rest, _ := bytes.Cut(part, []byte("\n"))
		verb, argument, _ := strings.Cut(string(header), " ")
		if exit, err := strconv.Atoi(argument); verb == "end" && err == nil && name != "" {
			take(name, body, exit)
		}
		if name = ""; verb == "begin" {
			name, body = argument, rest
		}
	}
}

func (a answers) has(name string) bool {
	_, ok := a[name]
	return ok
}

// output returns what a command printed, if it succeeded. What a failed one
// printed counts for nothing: a failed `kubectl get` prints a valid empty list.
func (a answers) output(name string) ([]byte, bool) {
	if found, ok := a[name]; ok && found.exit == 0 {
		return found.stdout, true
	}
	return nil, false
}

// line returns the nth line of a successful answer, or "".
func (a answers) line(name string, n int) string {
	out, _ := a.output(name)
	if lines := strings.SplitN(string(out), "\n", n+2); n < len(lines) {
		return printable(lines[n])
	}
	return ""
}

// killed is the exit status of a command that its deadline ended.
const killed = 137

// complaint is the last line of a failed command. Earlier ones are mostly
// warnings that k0s prints when it succeeds too.
func (a answer) complaint() string {
	if a.exit == killed {
		return "it did not finish in time"
	}
	if line := lastLine(a.stderr); line != "" {
		return line
	}
	return fmt.Sprintf("exit status %d", a.exit)
}

func lastLine(text []byte) string {
	text = bytes.TrimSpace(text)
	return printable(string(text[bytes.LastIndexByte(text, '\n')+1:]))
}

const maxText = 400

// printable shortens text from a host, and makes it safe to print.
func printable(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return cluster.Printable(strings.ToValidUTF8(text, "?"))
}
