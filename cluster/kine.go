package cluster

// Backend is the database behind kine, as the scheme of its data source names it.
type Backend string

// SQLite is the only backend whose data is on the controller.
const SQLite Backend = "sqlite"

// DataSource says where kine keeps its data. It holds no login.
type DataSource struct {
	Backend Backend `json:"backend"`
	// File is set on SQLite, unless the database is in memory.
	File string `json:"file,omitempty"`
}

func (s DataSource) String() string {
	if s.File != "" {
		return s.File
	}
	return string(s.Backend)
}

// A DatabaseMark is the application ID in the header of a SQLite file. Each plan gives the file that it builds a new one,
// so that a resume can tell whether that file is in place. It is 0 in a file that kine has made.
type DatabaseMark uint32

// KineStore is kine on one controller. Its sizes are in bytes, and are read on SQLite only.
type KineStore struct {
	DataSource
	// Next is set if the next start would use another data source.
	Next    DataSource `json:"next,omitzero"`
	Running bool       `json:"running,omitempty"`

	HasData bool         `json:"hasData,omitempty"`
	Mark    DatabaseMark `json:"mark,omitempty"`
	Size    int64        `json:"size,omitempty,string"`
	WALSize int64        `json:"walSize,omitempty,string"`
	// Free is the part of Size that was free pages at the last checkpoint.
	Free int64 `json:"free,omitempty,string"`
	// CompactedSize is the size that the file had when muster built it.
	CompactedSize int64 `json:"compactedSize,omitempty,string"`

	// CompactionFailures counts the compactions that have failed of late, unless the last one has worked.
	// CompactionError is what kine has logged of the last.
	CompactionFailures int    `json:"compactionFailures,omitempty"`
	CompactionError    string `json:"compactionError,omitempty"`
}

// Backend is where a controller without a member has its data, and is empty for any other.
func (c Controller) Backend() Backend {
	if c.Storage == ExternalEtcd {
		return "an external etcd"
	}
	return c.Kine.Backend
}

// KeepsNoMember reports whether k0s runs no etcd of its own on the controller.
func (c Controller) KeepsNoMember() bool { return c.Storage == Kine || c.Storage == ExternalEtcd }
