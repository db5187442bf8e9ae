package cluster

// PathState is how a new connection from a host to a port has ended.
type PathState string

// The states.
const (
	PathOpen PathState = "open"
	// PathRefused: the far host answered that nothing listens there. So does a firewall that rejects.
	PathRefused PathState = "refused"
	// PathBlocked: there was no answer, or a router rejected the connection.
	PathBlocked    PathState = "blocked"
	PathUnresolved PathState = "unresolved"
	// PathLosesLarge: a short request is answered, and a long one is not.
	PathLosesLarge PathState = "loses-large-packets"
	// PathRejectsTLS: the far side does not accept the host's peer certificate.
	PathRejectsTLS PathState = "rejects-tls"
	// PathSilent: the far kernel takes the connection, and no program answers.
	PathSilent  PathState = "silent"
	PathUnknown PathState = "unknown"
)

// PeerPath is a new connection from a host to a member's peer URL, made as its etcd would make it.
type PeerPath struct {
	URL   string    `json:"url"`
	State PathState `json:"state"`
	// Detail is curl's complaint or, for PathRejectsTLS, the line that the far etcd has logged.
	Detail string `json:"detail,omitempty"`
}

// JoinAttempt is that of a k0s without data to join a cluster.
type JoinAttempt struct {
	// URL is where its token sends it, and Path is how a connection to there ends.
	URL  string    `json:"url"`
	Path PathState `json:"path,omitempty"`
	// Error is the last with which k0s has given up.
	Error string `json:"error,omitempty"`
}
