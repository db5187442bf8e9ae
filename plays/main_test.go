package plays

import (
	"runtime/debug"
	"testing"
)

// The exhaustive tests make small plans by the hundred thousand,
// and would spend much of their time collecting them.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}
