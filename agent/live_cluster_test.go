package agent

import (
	"errors"
	"testing"

	"muster/internal/op"
)

// Any other error would leave the result unknown, and the executor would wait for an effect.
func TestAnOperationOnAHostThatIsNotLockedIsKnownNotToHaveBeenSent(t *testing.T) {
	c := &liveCluster{lock: &clusterLock{}}
	if _, err := c.Do(t.Context(), "h1", op.Stop{}); !errors.Is(err, op.ErrBlocked) {
		t.Errorf("got %v", err)
	}
}
