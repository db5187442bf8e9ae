package agent

import (
	"context"

	"muster/internal/plan"
)

// rollOut calls apply for each item of the queue, as the options allow.
func rollOut(ctx context.Context, queue []int, options ApplyOptions, apply func(int) plan.Outcome) {
	outcomes := make(chan plan.Outcome)
	canaries := options.Canary
	var running, failures int
	for {
		atOnce := max(options.Serial, 1)
		maxFailures := options.MaxFailures
		if canaries > 0 {
			atOnce = 1
			maxFailures = 0
		}
		if len(queue) > 0 && running < atOnce && failures <= maxFailures && ctx.Err() == nil {
			next := queue[0]
			queue = queue[1:]
			running++
			go func() { outcomes <- apply(next) }()
			continue
		}
		if running == 0 {
			return
		}
		running--
		switch <-outcomes {
		case plan.Applied:
			canaries--
		case plan.Stopped, plan.Unreachable:
			failures++
		default:
		}
	}
}
