// Package labtest sets up the tests of a package that uses the practice fleet.
package labtest

import (
	"flag"
	"runtime/debug"
	"slices"
	"strconv"
)

// SetParallel changes the default of -parallel, and is for TestMain. Tests on the practice fleet mostly wait for etcd,
// so more of them fit than there are cores. Under the race detector it does nothing, since etcd then needs the cores.
func SetParallel(tests int) {
	build, _ := debug.ReadBuildInfo()
	if build == nil || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return
	}
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
