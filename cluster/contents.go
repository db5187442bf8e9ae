package cluster

// Contents say what takes up a member's database. The sizes are estimates.
type Contents struct {
	// Largest has the few kinds that take most, the largest first.
	Largest []KindSize `json:"largest"`
	// Live is the least that the Kubernetes objects would take after a compaction.
	Live int64 `json:"live,string"`
}

// KindSize is the room that one kind of object takes, with its history.
type KindSize struct {
	// Resource reads as in kubectl, such as events or reports.example.com. It is empty for the keys outside /registry.
	Resource string `json:"resource,omitempty"`
	Bytes    int64  `json:"bytes,string"`
	Objects  int    `json:"objects"`
}
