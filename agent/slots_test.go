package agent

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestHostsThatHangMakeWayForOthersUntilAllSlotsAreTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := slots{all: make(chan struct{}, 5), recent: make(chan struct{}, 2)}
		var begun atomic.Int32
		for range 6 {
			go func() {
				defer s.take()()
				begun.Add(1)
				time.Sleep(time.Minute)
			}()
		}
		for second, want := range []int32{2, 4, 5, 5} {
			synctest.Wait()
			if got := begun.Load(); got != want {
				t.Errorf("after %d s, %d hosts have begun, and not %d", second, got, want)
			}
			time.Sleep(recentFor)
		}
		time.Sleep(2 * time.Minute)
		if begun.Load() != 6 || len(s.all)+len(s.recent) != 0 {
			t.Errorf("%d hosts were read, and %d slots are still taken", begun.Load(), len(s.all)+len(s.recent))
		}
	})
}

func TestAClustersHostsGetTheirSlotsOneRightAfterAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlots(1)
		var order []rune
		var clusters sync.WaitGroup
		for _, name := range "abc" {
			read := func() {
				order = append(order, name)
				time.Sleep(time.Millisecond)
			}
			clusters.Go(func() { s.run([]func(){read, read, read}) })
			synctest.Wait()
		}
		if clusters.Wait(); string(order) != "aaabbbccc" {
			t.Errorf("the hosts were read as %s", string(order))
		}
	})
}
