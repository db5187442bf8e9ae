package script

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// An Answer is one named fact from `tell`, or one command's result from `ask`.
type Answer struct {
	Stdout, Stderr []byte
	Exit           int
}

// Answers holds the frames that a script completed, by name.
type Answers map[string]Answer

// ParseAnswers ignores all that is outside a frame, such as login banners.
func ParseAnswers(mark string, stdout, stderr []byte) Answers {
	found := Answers{}
	eachFrame(mark, stdout, func(name string, body []byte, exit int) {
		found[name] = Answer{Stdout: body, Exit: exit}
	})
	eachFrame(mark, stderr, func(name string, body []byte, _ int) {
		if answer, ok := found[name]; ok {
			answer.Stderr = body
			found[name] = answer
		}
	})
	return found
}

// eachFrame finds each line "MARK begin NAME" whose next marked line is "MARK end STATUS".
func eachFrame(mark string, stream []byte, take func(name string, body []byte, exit int)) {
	var name string
	var body []byte
	parts := bytes.Split(stream, []byte("\n"+mark+" "))
	for _, part := range parts[1:] {
		header, rest, _ := bytes.Cut(part, []byte("\n"))
		verb, argument, _ := strings.Cut(string(header), " ")
		exit, err := strconv.Atoi(argument)
		if verb == "end" && err == nil && name != "" {
			take(name, body, exit)
		}
		name = ""
		if verb == "begin" {
			name = argument
			body = rest
		}
	}
}

// Has reports whether the script gave an answer of that name, even a failed one.
func (a Answers) Has(name string) bool {
	_, ok := a[name]
	return ok
}

// Output returns what a command printed, if it succeeded. The output of a failed
// command is withheld, because a failed `kubectl get` prints a valid empty list.
func (a Answers) Output(name string) ([]byte, bool) {
	if answer, ok := a[name]; ok && answer.Exit == 0 {
		return answer.Stdout, true
	}
	return nil, false
}

// Fact returns the first line of a successful answer, safe to print, or "".
func (a Answers) Fact(name string) string {
	out, _ := a.Output(name)
	line, _, _ := bytes.Cut(out, []byte("\n"))
	return Printable(string(line))
}

// Killed is the exit status of a command that its deadline ended.
const Killed = 137

// Complaint says why a command failed. It quotes only the last line, since
// earlier ones are mostly warnings that are printed on success too.
func (a Answer) Complaint() string {
	if a.Exit == Killed {
		return "it did not finish in time"
	}
	if line := LastLine(a.Stderr); line != "" {
		return line
	}
	return fmt.Sprintf("exit status %d", a.Exit)
}
