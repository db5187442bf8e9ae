package agent

import (
	"flag"
	"os"
	"runtime/debug"
	"slices"
	"testing"
)

func TestMain(m *testing.M) {
	// Property tests take the same cases each time, unless the flag is given.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	// Tests on the practice fleet mostly wait for etcd, so more of them fit than there
	// are cores. Under the race detector, etcd needs the cores to keep its leader.
	build, _ := debug.ReadBuildInfo()
	if build != nil && !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		if err := flag.Set("test.parallel", "6"); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
