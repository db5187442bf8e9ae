package agent

import (
	"flag"
	"os"
	"testing"

	"muster/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	// Property tests take the same cases each time, unless the flag is given.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	labtest.SetParallel(6)
	os.Exit(m.Run())
}
