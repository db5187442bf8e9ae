package demo

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"muster/internal/cli"
)

func TestTheDemoEndsWithAHealthyFleet(t *testing.T) {
	var out bytes.Buffer
	cmd := Command()
	cmd.SetArgs([]string{"demo"})
	cmd.SetOut(&out)
	cmd.SetErr(new(bytes.Buffer))
	if err := cmd.ExecuteContext(t.Context()); err != nil || !strings.Contains(out.String(), "corrupted-removal") ||
		!strings.Contains(out.String(), "learner-stuck") || !strings.Contains(out.String(), "majority-lost") ||
		!strings.HasSuffix(out.String(), "no findings.\n") {
		t.Errorf("%v:\n%s", err, &out)
	}
}

func TestSweepEachExerciseOfThePracticeFleetWorksAsItIsPrinted(t *testing.T) {
	if os.Getenv("MUSTER_SWEEP") == "" {
		t.Skip("this takes a minute and needs ssh; set MUSTER_SWEEP=1")
	}
	dir := filepath.Join(t.TempDir(), "practice")
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	cmd := Command()
	cmd.SetArgs([]string{"up", "--dir", dir})
	cmd.SetOut(out)
	cmd.SetErr(io.Discard)
	var running sync.WaitGroup
	running.Go(func() { _ = out.CloseWithError(cmd.ExecuteContext(ctx)) })
	defer running.Wait()
	defer stop()

	var exits []cli.Exit
	for lines := bufio.NewScanner(printed); lines.Scan() && !strings.HasPrefix(lines.Text(), "Press"); {
		switch words := strings.Fields(lines.Text()); {
		case !strings.HasPrefix(lines.Text(), "  "):
		case words[0] == "cd":
			t.Chdir(dir)
		case words[0] == "export":
			for _, assignment := range words[1:] {
				name, value, _ := strings.Cut(assignment, "=")
				t.Setenv(name, value)
			}
		case words[0] == "muster":
			args := slices.Concat(words[1:], []string{"--settle", "1s"})
			exits = append(exits, cli.Run(ctx, args, cli.Streams{In: strings.NewReader(""), Out: t.Output(), Err: t.Output()}))
		default:
			if output, err := exec.CommandContext(ctx, "sh", "-ec", lines.Text()).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", lines.Text(), err, output)
			}
		}
	}
	if want := append([]cli.Exit{cli.ExitFindings}, make([]cli.Exit, 5)...); !slices.Equal(exits, want) {
		t.Errorf("the commands exited %v, and not %v", exits, want)
	}
}
