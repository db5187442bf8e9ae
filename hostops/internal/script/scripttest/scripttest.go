// Package scripttest makes up a script's answers, or runs a job on this machine, for tests.
package scripttest

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"muster/hostops/internal/script"
)

// Mark frames all answers here.
const Mark = "M"

// WithoutSudo goes into a job's Unprivileged. It runs the privileged part in a second sh, as on a host, but does not become root.
const WithoutSudo = `printf '%s\n' "$privileged" | sh`

// Frames writes pairs of name and output as a script would. A name such as
// "status!7" gives the answer an exit status.
func Frames(pairs ...string) string {
	var text strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		name, exit, failed := strings.Cut(pair[0], "!")
		if !failed {
			exit = "0"
		}
		fmt.Fprintf(&text, "noise\n%s begin %s\n%s\n%[1]s end %[4]s\n", Mark, name, pair[1], exit)
	}
	return text.String()
}

// Parse reads the two outputs of a script.
func Parse(stdout, stderr string) script.Answers {
	return script.ParseAnswers(Mark, []byte(stdout), []byte(stderr))
}

// Run runs a job under this machine's sh.
func Run(t *testing.T, job script.Job) script.Answers {
	t.Helper()
	return RunText(t, slices.Concat(job.Render(Mark, "")...))
}

// RunText is [Run] for a job that has been rendered.
func RunText(t *testing.T, text []byte) script.Answers {
	t.Helper()
	sh := exec.CommandContext(t.Context(), "sh")
	sh.Stdin = bytes.NewReader(text)
	out, _ := sh.Output()
	return script.ParseAnswers(Mark, out, nil)
}
