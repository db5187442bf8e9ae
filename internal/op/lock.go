package op

import (
	"fmt"
	"time"
)

// Claim identifies one run to the locks of a cluster's hosts.
type Claim struct {
	// Token is unique to the run, and made of letters and digits.
	Token string
	// Holder tells others who has the lock.
	Holder string
	// Lapse is how long the lock outlasts its last renewal.
	Lapse time.Duration
}

// HeldError says that someone else has a host's lock. A change that fails with it was not begun.
type HeldError struct {
	Holder string
	// Expiry is in seconds on the host's clock. It grows while the holder lives.
	Expiry int
	// K0sctl is set if the lock is k0sctl's.
	K0sctl bool
}

func (e *HeldError) Error() string {
	if e.K0sctl {
		return fmt.Sprintf("k0sctl holds its lock (%s)", e.Holder)
	}
	return "the lock is held by " + e.Holder
}
