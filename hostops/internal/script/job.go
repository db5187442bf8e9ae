// Package script runs shell scripts on a host. It quotes their inputs, frames
// their answers, limits their time, becomes root, and holds the host's lock.
package script

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"muster/internal/op"
)

var (
	//go:embed prelude.sh
	preludeScript string
	//go:embed elevate.sh
	elevateScript string
	// InhibitorsScript defines find_inhibitor, for the probe and for a reboot.
	//
	//go:embed inhibitors.sh
	InhibitorsScript string
)

// Inputs are a script's variables, by name. Their values are always quoted.
type Inputs map[string]string

// With returns the union of two sets of inputs. The second wins a conflict.
func (in Inputs) With(more Inputs) Inputs {
	merged := Inputs{}
	maps.Copy(merged, in)
	maps.Copy(merged, more)
	return merged
}

// Yes writes a boolean as an input, which a script tests with -n.
func Yes(b bool) string {
	if b {
		return "yes"
	}
	return ""
}

// Commands are command lines, by name. Each becomes a shell function of that
// name, which runs the quoted words and is killed after $limit seconds.
type Commands map[string]op.Argv

// CheckWords rejects words that are missing, empty, or have a line break. An
// empty word usually means a fact that the probe did not find.
func CheckWords(words []string) error {
	unfit := func(word string) bool { return word == "" || strings.Contains(word, "\n") }
	if len(words) == 0 || slices.ContainsFunc(words, unfit) {
		return fmt.Errorf("refusing to pass %q to a host: a word is missing or has a line break", words)
	}
	return nil
}

// A Job is one script, sent as one SSH command. Text from an inventory, a plan
// or a host may go into Inputs and Commands only, because those are quoted.
type Job struct {
	Inputs   Inputs
	Commands Commands
	// Privileged runs as root.
	Privileged string
	// Unprivileged runs as the login user, in place of Privileged.
	Unprivileged string
	// Gate runs first, as the login user. If it fails, the job ends, and the shell reads no further.
	// That spares a host without Kubernetes nine tenths of the probe, which bash would read byte by byte.
	Gate string

	// divert is for [Session.Stream].
	divert func(mark string, rest io.Writer) io.Writer
}

// Render returns the text to send to sh, in parts, so that those which are the same for every host are not copied.
// The mark frames the answers.
func (j Job) Render(mark, password string) [][]byte {
	lines := []string{"mark=" + mark + "\n"}
	for _, name := range slices.Sorted(maps.Keys(j.Inputs)) {
		lines = append(lines, assignment(name, j.Inputs[name]))
	}
	prelude := strings.Join(append(lines, leanPrelude), "")

	privileged := prelude
	for _, name := range slices.Sorted(maps.Keys(j.Commands)) {
		privileged += fmt.Sprintf("%s() { within \"$limit\" %s; }\n", name, j.Commands[name])
	}
	b := bodyOf(j)
	return [][]byte{[]byte(prelude + assignment("password", password)), b.gate, []byte("privileged=" + shellescape.Quote(privileged)), b.rest}
}

var leanPrelude = withoutComments(preludeScript)

// A body has the parts of a script that are the same for every host. rest begins with the remainder of $privileged.
type body struct{ gate, rest []byte }

// bodies are by their three texts. Those hold no input, so there are only as many as the program has.
var bodies sync.Map

func bodyOf(j Job) body {
	key := [3]string{j.Gate, j.Privileged, j.Unprivileged}
	cached, _ := bodies.Load(key)
	b, known := cached.(body)
	if known {
		return b
	}
	if j.Gate != "" {
		b.gate = []byte("gate() {\n" + withoutComments(j.Gate) + "\n}\ngate </dev/null || { tell done yes; exit; }\n")
	}
	b.rest = []byte(shellescape.Quote(asMain(j.Privileged, "root-done")) + "\n" +
		withoutComments(elevateScript) + asMain(cmp.Or(j.Unprivileged, "as_root"), "done"))
	bodies.Store(key, b)
	return b
}

func assignment(name, value string) string { return name + "=" + shellescape.Quote(value) + "\n" }

// asMain wraps a script in a function, so that the shell reads all of it before
// it runs any. A script that is cut off in transit therefore does nothing.
func asMain(body, lastFrame string) string {
	return "main() {\n" + withoutComments(body) + "\n}\n{ main </dev/null; tell " + lastFrame + " yes; }\n"
}

// withoutComments also drops indentation, since a fleet is sent thousands of copies.
func withoutComments(script string) string {
	var lean strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimLeft(line, "\t")
		if !strings.HasPrefix(line, "#") && line != "\n" {
			lean.WriteString(line)
		}
	}
	return lean.String()
}
