package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Main runs muster as the process, and returns its exit status.
// SIGINT, SIGTERM and SIGHUP ask it to stop after the current step, and a second SIGINT or SIGTERM ends it at once.
// A second SIGHUP does not, because a terminal that closes sends two: the shell's and the kernel's.
func Main() int {
	// A closed pipe must not end a repair in mid-step.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	interrupted, stopListening := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopListening()
	context.AfterFunc(interrupted, stopListening)
	ctx := interrupted
	if !signal.Ignored(syscall.SIGHUP) {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(interrupted, syscall.SIGHUP)
		defer stop()
	}
	return int(Run(ctx, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr}))
}
