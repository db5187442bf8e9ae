package agent

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// Property tests take the same cases each time, unless the flag is given.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
