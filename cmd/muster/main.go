// Command muster finds and repairs etcd membership faults across a fleet of
// Kubernetes control planes, over SSH.
package main

import (
	"os"

	"muster/internal/cli"
)

func main() { os.Exit(cli.Main()) }
