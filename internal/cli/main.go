package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Main runs muster as the process, and returns its exit status. The first
// interrupt asks it to stop; a second one is left to end it at once.
func Main() int {
	// A closed pipe or terminal must not end a repair in mid-step.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)
	return int(Run(ctx, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr}))
}
