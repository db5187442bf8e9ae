package cluster

import "time"

// A Leftover is a file or a folder that muster has saved or set aside on a host.
type Leftover struct {
	Path string `json:"path"`
	Size int64  `json:"size,string"`
	// Time is when muster made it. AgeSeconds is as of the probe, and no plan stores it.
	Time       time.Time `json:"time"`
	AgeSeconds int64     `json:"ageSeconds,omitempty"`
}

// Age is as of the probe.
func (l Leftover) Age() time.Duration { return time.Duration(l.AgeSeconds) * time.Second }

// Work is what muster has taken a controller out of service for.
type Work string

// Recovery is that of recover and restore. Join is that of rejoin, add-member and replace-member.
const (
	Recovery Work = "recovery"
	Join     Work = "join"
)

// Unfinished is the record that a run leaves on a controller until it has brought that back.
type Unfinished struct {
	Work  Work      `json:"work"`
	Since time.Time `json:"since"`
}
