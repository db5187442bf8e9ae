package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"muster/cluster"
)

const (
	readyMark  = "muster-terminal-ready"
	stderrMark = "muster-terminal-stderr"
)

// An exchange is one script's trip to a host and back, whatever carries it.
type exchange struct {
	script         Script
	stdout, stderr capped
	// output leads to stdout.
	output io.Writer
	// ready is closed, by markReady, once the script may be sent.
	ready     chan struct{}
	markReady func()
}

func newExchange(script Script, abort func()) *exchange {
	x := &exchange{script: script, ready: make(chan struct{})}
	x.markReady = sync.OnceFunc(func() { close(x.ready) })
	x.stdout, x.stderr = capped{limit: script.Limit, full: abort}, capped{limit: script.Limit, full: abort}
	x.output = &x.stdout
	if script.Divert != nil {
		x.output = script.Divert(x.output)
	}
	if !script.Terminal {
		x.markReady()
	}
	return x
}

// command is read by the login shell, so it keeps to what sh, csh and fish
// agree on. A terminal would echo the script, never end its input, and merge
// the two outputs; the wrapper undoes all three.
func (x *exchange) command() string {
	if x.script.Input != nil {
		return "sh -c '" + string(slices.Concat(x.script.Text...)) + "'"
	}
	if !x.script.Terminal {
		return "sh"
	}
	return fmt.Sprintf(`sh -c 'stty raw -echo; echo %s; e=$(head -c %d | sh 2>&1 >/dev/tty); echo; echo %s; printf %%s "$e"'`,
		readyMark, len(slices.Concat(x.script.Text...)), stderrMark)
}

// send writes the script once the other side will not echo it.
func (x *exchange) send(ctx context.Context, stdin io.Writer) {
	select {
	case <-x.ready:
	case <-ctx.Done():
		return
	}
	// A write that fails shows as output that is missing.
	if input := x.script.Input; input != nil {
		_, _ = io.Copy(stdin, input)
		return
	}
	for _, part := range x.script.Text {
		// The SSH library keeps three buffers of the size of the largest write, for each connection.
		for chunk := range slices.Chunk(part, 12<<10) {
			_, _ = stdin.Write(chunk)
		}
	}
}

// Write takes the host's standard output.
func (x *exchange) Write(p []byte) (int, error) {
	n, err := x.output.Write(p)
	if x.script.Terminal && bytes.Contains(x.stdout.data.Bytes()[max(0, x.stdout.data.Len()-len(p)-len(readyMark)):], []byte(readyMark)) {
		x.markReady()
	}
	return n, err
}

// result may be called only once both outputs have ended.
func (x *exchange) result(ctx context.Context) (Output, error) {
	out := Output{Stdout: x.stdout.data.Bytes(), Stderr: x.stderr.data.Bytes()}
	if x.script.Terminal {
		var stderr []byte
		out.Stdout, stderr, _ = bytes.Cut(bytes.ReplaceAll(out.Stdout, []byte("\r\n"), []byte("\n")), []byte(stderrMark))
		out.Stderr = append(out.Stderr, stderr...)
	}
	switch {
	case x.stdout.over || x.stderr.over:
		return out, fail(cluster.CauseGarbled, "the host sent more than %d KiB", x.script.Limit>>10)
	case ctx.Err() != nil:
		return out, fail(cluster.CauseTimeout, "logged in, but the command did not finish in time")
	}
	return out, nil
}
