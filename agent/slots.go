package agent

import (
	"runtime"
	"sync"
	"time"
)

// slots limit how many hosts are read at once.
//
// There are many, because a mute host keeps its slot for a whole timeout. But a processor can
// serve only so many hosts that do answer, and any more would wait here with their buffers.
// So a second, lower limit counts each host only during its first second.
type slots struct {
	all, recent chan struct{}
	// turn is held by the one cluster that is waiting for slots.
	turn chan struct{}
}

const (
	recentPerProcessor = 192
	recentFor          = time.Second
)

// newSlots takes zero or less for a number that suits the limit on open files.
func newSlots(parallel int) slots {
	recent := parallel
	if parallel <= 0 {
		parallel = defaultParallel(openFileLimit())
		recent = recentPerProcessor * runtime.GOMAXPROCS(0)
	}
	return slots{all: make(chan struct{}, parallel), recent: make(chan struct{}, recent), turn: make(chan struct{}, 1)}
}

const (
	// descriptorsPerRead allows for a host's connection, and briefly a second for DNS.
	descriptorsPerRead  = 2
	reservedDescriptors = 64
)

func defaultParallel(openFiles uint64) int {
	const most = 1024
	if openFiles >= descriptorsPerRead*most+reservedDescriptors {
		return most
	}
	return max(4, (int(openFiles)-reservedDescriptors)/descriptorsPerRead)
}

func (s slots) count() int { return cap(s.all) }

// run calls each read in a slot, and waits for all.
// They get their slots one right after another. If the clusters took turns host by host, each cluster's facts would be
// seconds apart in a large fleet, and a thousand half-read clusters would be held in memory.
func (s slots) run(reads []func()) {
	if len(reads) == 0 {
		return
	}
	var running sync.WaitGroup
	s.turn <- struct{}{}
	for _, read := range reads {
		free := s.take()
		running.Go(func() {
			defer free()
			read()
		})
	}
	<-s.turn
	running.Wait()
}

// take waits for a slot, and returns what frees it.
func (s slots) take() (free func()) {
	s.all <- struct{}{}
	s.recent <- struct{}{}
	age := sync.OnceFunc(func() { <-s.recent })
	timer := time.AfterFunc(recentFor, age)
	return func() {
		timer.Stop()
		age()
		<-s.all
	}
}
