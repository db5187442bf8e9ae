package plan

import "muster/cluster"

// Rebuild describes the old and the new cluster in the steps of recover and restore, up to the start of the new one.
type Rebuild struct {
	// First is the host of the new cluster's first member. etcd derives its IDs from PeerURL and Token.
	First   cluster.HostID `json:"first"`
	Name    string         `json:"name"`
	PeerURL string         `json:"peerURL"`
	Token   string         `json:"token"`
	// CA is the etcd CA, which the new cluster keeps.
	CA cluster.Fingerprint `json:"ca"`
	// Hosts are the controllers that were in reach.
	Hosts []OldHost `json:"hosts"`
	// Lost are the voters that the operator has declared lost.
	Lost []cluster.Member `json:"lost,omitempty"`
	// Former are all the members that the old cluster is known to have had.
	Former []cluster.MemberID `json:"former,omitempty"`
	// Revision is the highest that any host has shown.
	Revision int64 `json:"revision,string"`

	// Index is that of the last entry in the log on First. Only recover sets Index and Rivals.
	Index uint64 `json:"index,omitempty,string"`
	// Rivals are the other survivors. It is empty if the operator has chosen First.
	Rivals []cluster.HostID `json:"rivals,omitempty"`
	// Snapshot is set in restore.
	Snapshot *cluster.Snapshot `json:"snapshot,omitempty"`
	// RestoresFiles is set if the plan gives each host the files of that archive.
	RestoresFiles bool `json:"restoresFiles,omitempty"`
	// Expected is set on kubeadm.
	Expected *cluster.Expected `json:"expected,omitempty"`
}

// OldHost says whose data a host had when the plan was made.
type OldHost struct {
	ID        cluster.HostID      `json:"id"`
	CA        cluster.Fingerprint `json:"ca,omitempty"`
	ClusterID cluster.ID          `json:"clusterID,omitempty"`
}
