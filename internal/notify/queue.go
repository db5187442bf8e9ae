package notify

import (
	"context"
	"sync"
	"time"
)

const (
	// mostPending bounds what is kept while the webhook is down. The oldest lines go first.
	mostPending = 10_000
	// closingTime is how long the last post may take when the queue is closed.
	closingTime = 3 * time.Second
)

// Queue posts in the background, so that a slow webhook holds up no repair.
// Lines that could not be posted go out with the next message.
type Queue struct {
	wake chan struct{}
	done chan struct{}
	stop context.CancelFunc

	mu      sync.Mutex
	pending []string
}

// NewQueue starts a queue, which the caller must close. It calls warn for each post that fails.
func NewQueue(ctx context.Context, webhook *Webhook, title string, warn func(error)) *Queue {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	q := &Queue{wake: make(chan struct{}, 1), done: make(chan struct{}), stop: stop}
	go func() {
		defer close(q.done)
		for range q.wake {
			// Each change is reported once, so what does not fit into one message goes into the next.
			for lines := q.take(); len(lines) > 0; lines = q.take() {
				if err := webhook.Post(ctx, title, lines); err != nil {
					warn(err)
					q.putBack(lines)
					break
				}
			}
		}
	}()
	return q
}

// Add queues lines and never blocks. With no lines, it only retries those that are pending.
func (q *Queue) Add(lines []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pending = append(q.pending, lines...)
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Close waits up to closingTime for the last post. Add must not be called after it.
func (q *Queue) Close() {
	close(q.wake)
	timer := time.AfterFunc(closingTime, q.stop)
	<-q.done
	timer.Stop()
	q.stop()
}

// take returns the lines of one message.
func (q *Queue) take() (lines []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(len(q.pending), mostLines)
	lines, q.pending = q.pending[:n:n], q.pending[n:]
	return lines
}

func (q *Queue) putBack(lines []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pending = append(lines, q.pending...)
	if over := len(q.pending) - mostPending; over > 0 {
		q.pending = q.pending[over:]
		q.pending[0] = "Older news was dropped while the webhook was down. The log has it."
	}
}
