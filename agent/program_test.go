//go:build unix

package agent

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"muster/internal/op"
)

func callOf(t *testing.T, script string, output io.Writer) programCall {
	t.Helper()
	// A shell would split this name.
	path := filepath.Join(t.TempDir(), "my patch; true")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	program, err := FindProgram(path)
	if err != nil {
		t.Fatal(err)
	}
	return programCall{op.RunProgram{Address: "192.0.2.1", Hostname: "$(id) `id`"}, program, "edge", "192.0.2.1:2222", output, time.Minute}
}

func TestAProgramThatIsEditedDuringARolloutIsNotRun(t *testing.T) {
	var output strings.Builder
	call := callOf(t, "echo reviewed", &output)
	if err := os.WriteFile(call.program.Path, []byte("#!/bin/sh\necho other"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := runProgram(t.Context(), call); err == nil || !strings.Contains(err.Error(), "has changed") || output.Len() > 0 {
		t.Errorf("got %v, and the output %q", err, &output)
	}
}

func TestAProgramThatIsEditedWhileItRunsHasNotSucceeded(t *testing.T) {
	err := runProgram(t.Context(), callOf(t, `echo '# edited' >>"$0"; exit 0`, io.Discard))
	if err == nil || !strings.Contains(err.Error(), "has changed while it ran") {
		t.Errorf("got %v", err)
	}
}

func TestTheProgramGetsItsHostAsTextAndNothingElse(t *testing.T) {
	var output strings.Builder
	const script = `echo "$#/$(cat)/$MUSTER_CLUSTER/$MUSTER_HOST/$MUSTER_ADDRESS/$MUSTER_HOSTNAME" >&2; exit 3`
	err := runProgram(t.Context(), callOf(t, script, &output))
	if err == nil || err.Error() != "exit status 3" || output.String() != "0//edge/192.0.2.1:2222/192.0.2.1/$(id) `id`\n" {
		t.Errorf("got %v, and the output %q", err, &output)
	}
}

func TestAProgramThatFailsLeavesNoChildAtWork(t *testing.T) {
	// The child holds the pipe open for as long as it lives.
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	call := callOf(t, "(sleep 60; echo the child has gone on) & exit 1", writer)
	err = runProgram(t.Context(), call)
	writer.Close()
	if output, _ := io.ReadAll(reader); err == nil || len(output) > 0 {
		t.Errorf("got %v, and the output %q", err, output)
	}
}

func TestAProgramThatRunsOutOfTimeEndsWithItsChildren(t *testing.T) {
	var output strings.Builder
	call := callOf(t, "(sleep 60; echo the child has gone on) & wait", &output)
	call.limit = 200 * time.Millisecond
	// runProgram reads the output until no child has it open.
	err := runProgram(t.Context(), call)
	if err == nil || !strings.Contains(err.Error(), "did not end within 200ms") || output.Len() > 0 {
		t.Errorf("got %v, and the output %q", err, &output)
	}
}
