// Package cluster is muster's vocabulary: etcd members, the facts read from a
// host, an observation of a whole control plane, and quorum arithmetic. It
// does no I/O.
package cluster

import (
	"fmt"
	"net/url"
	"strconv"
)

// MemberID identifies an etcd member. It is the only thing that does: names
// repeat, and addresses are reused. As text it is unpadded hexadecimal,
// because a 64-bit number does not survive most JSON readers.
type MemberID uint64

// ParseMemberID reads a hexadecimal ID, padded or not, in either letter case.
func ParseMemberID(text string) (MemberID, error) {
	n, err := strconv.ParseUint(text, 16, 64)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a member ID: want up to 16 hexadecimal digits", text)
	}
	return MemberID(n), nil
}

func (id MemberID) String() string { return strconv.FormatUint(uint64(id), 16) }

// MarshalText writes the ID as unpadded hexadecimal.
func (id MemberID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *MemberID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseMemberID(string(text))
	return err
}

// Member is one entry of etcd's member list.
type Member struct {
	ID MemberID `json:"id"`
	// Name is empty until the member has started once.
	Name     string   `json:"name,omitempty"`
	PeerURLs []string `json:"peerURLs"`
	Learner  bool     `json:"learner,omitempty"`
}

// Started reports whether the member has ever run. It may be long dead.
func (m Member) Started() bool { return m.Name != "" }

// PeerURL returns the member's first peer URL, or "" if it has none.
func (m Member) PeerURL() string {
	if len(m.PeerURLs) == 0 {
		return ""
	}
	return m.PeerURLs[0]
}

// PeerAddress returns the host part of PeerURL, spelled as etcd spells it.
func (m Member) PeerAddress() string {
	u, err := url.Parse(m.PeerURL())
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// String gives the ID with the name, or with the address of a nameless member.
func (m Member) String() string {
	if m.Started() {
		return fmt.Sprintf("%s (%s)", m.ID, m.Name)
	}
	return fmt.Sprintf("%s (%s)", m.ID, m.PeerAddress())
}

// Health is what is known of a member's ability to vote.
type Health string

// Only Healthy counts toward quorum, and it takes a linearizable read through
// the member itself.
const (
	Healthy       Health = "healthy"
	Unhealthy     Health = "unhealthy"
	HealthUnknown Health = "unknown"
)
