// Command muster-lab runs a practice fleet for muster on this machine's loopback.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"muster/internal/demo"
)

func main() {
	// A closed pipe must end the demo by an error, so that its files are deleted.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := demo.Command().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "muster-lab:", err)
		os.Exit(1)
	}
}
