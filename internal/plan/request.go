package plan

import (
	"fmt"
	"strconv"
	"time"

	"muster/cluster"
	"muster/internal/op"
)

// A Request asks for one play. It comes from a command line, from an inventory, or from a finding that names its cure.
type Request struct {
	Play Play

	// These are set by the flags below, whose usage says what each means.
	MemberArg, HostArg, SnapshotArg, ProgramArg string
	Finding                                     Code
	Hostname                                    string
	DrainTimeout                                time.Duration
	CertWarning                                 time.Duration
	OlderThan                                   *time.Duration
	Lost                                        []string
	DecryptKeys                                 []string
	Targets, BinaryArgs, BundleArgs, EncryptTo  []string
	Mirror, Backups, Before                     string
	WorkerBatch                                 int
	ControllersOnly, AllowNoBackup, Plaintext   bool
	AllowOutage, AllowRemoval                   bool
	AllowReboot, AllowDataLoss                  bool
	ClusterAPIPaused                            bool

	// Listed marks a play under `plays:` in an inventory, and Clusters and Labels are its selection.
	// Such a play is requested on every run. So MemberArg must be a hex ID, and it is no error if that member has left.
	Listed   bool
	Clusters []string
	Labels   string

	// The agent looks each Arg up before the play is planned. MemberArg gives a Member or, if it names a host without one, a Host.
	Member   cluster.MemberID
	Host     cluster.HostID
	Snapshot *cluster.Snapshot
	Program  *Program
	// Binaries are those of --binary, and the downloads. Bundles are those of --image-bundle.
	Binaries, Bundles []op.Asset
	// UpgradedTo is set in a rollback without --snapshot. It is the version of the upgrade that Snapshot was taken for.
	UpgradedTo string
	// Accepted are the findings that the inventory's ignore rules accept, by cluster.
	Accepted map[cluster.Name][]Code
	// Settle is how long a learner that nobody named must have been watched.
	Settle time.Duration
	// Late is set on the request of a [Later].
	Late bool
}

// Program is the file that --while-down names. Name has no folder, so that a plan can be applied on another machine.
type Program struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

func (p Program) String() string { return fmt.Sprintf("%s (SHA-256 %s)", p.Name, p.SHA256) }

// DefaultCertWarning is how long before its end a certificate is reported.
const DefaultCertWarning = 30 * day

// DefaultOlderThan leaves a week in which to notice that a repair must be undone.
const DefaultOlderThan = 7 * day

// The flags of plays. The rows in plays.go say which play takes which.
var (
	FlagMember = &Flag{
		Name: "member", Value: "member", Usage: "hex ID, name or peer address of the one member to work on",
		Field: oneField("member", func(r *Request) *string { return &r.MemberArg }),
	}
	FlagHost = &Flag{
		Name: "host", Value: "host", Usage: "address or name of the host that joins; the inventory must list it",
		Field: oneField("host", func(r *Request) *string { return &r.HostArg }),
	}
	FlagFinding = &Flag{
		Name: "finding", Value: "code", Usage: "take every host with this finding, which must be " + string(HostnameMixedCase),
		Field: textField(func(r *Request) *Code { return &r.Finding }, checkFinding),
	}
	FlagHostname = &Flag{
		Name: "hostname", Value: "name", Usage: "name under which the host joins (default: its own in lower case)",
		Field: textField(func(r *Request) *string { return &r.Hostname }, cluster.CheckHostname),
	}
	FlagDrainTimeout = &Flag{
		Name: "drain-timeout", Value: "time", Usage: "limit for draining one Node (default 5m)",
		Field: fieldOf(func(r *Request) *time.Duration { return &r.DrainTimeout }, DurationFrom(time.Second), time.Duration.String),
	}
	FlagWhileDown = &Flag{
		Name: "while-down", Value: "program", Usage: "stop each controller, and meanwhile run this program on your machine",
		Field: oneField("program", func(r *Request) *string { return &r.ProgramArg }),
	}
	FlagCertWarning = &Flag{
		Name: "cert-warning", Value: "days", Usage: "renew certificates that expire within this time (default 30d)", ListedPlays: true,
		Field: fieldOf(func(r *Request) *time.Duration { return &r.CertWarning }, DaysFrom(time.Hour), formatDays),
	}
	FlagOlderThan = &Flag{
		Name: "older-than", Value: "days", Usage: "delete the leftovers of at least this age; 0 for all (default 7d)",
		Field: optionalDaysField(func(r *Request) **time.Duration { return &r.OlderThan }),
	}
	FlagSnapshot = &Flag{
		Name: "snapshot", Value: "file", Usage: "backup or snapshot to restore: a path, s3://BUCKET/KEY or HOST:/PATH",
		Field: textField(func(r *Request) *string { return &r.SnapshotArg }, anyText),
	}
	FlagDecryptKey = &Flag{
		Name: "decrypt-key", Value: "file", Usage: "age identity or private SSH key that opens the backup; repeats", AnyPlay: true,
		Field: listField(func(r *Request) *[]string { return &r.DecryptKeys }),
	}
	FlagLost = &Flag{
		Name: "lost", Value: "voter", Usage: "ID, name or address of a voter that is out of reach and stays off; repeats",
		Field: listField(func(r *Request) *[]string { return &r.Lost }),
	}
	FlagClusterAPIPaused = &Flag{
		Name: "cluster-api-paused", Usage: "declare that Cluster API is paused or down, where muster cannot see that",
		Field: switchField(func(r *Request) *bool { return &r.ClusterAPIPaused }),
	}
	FlagTargetVersion = &Flag{
		Name: "target-version", Value: "version", Usage: "k0s version to upgrade to, such as v1.35.5; repeat it for several steps",
		Field: commaListField(func(r *Request) *[]string { return &r.Targets }),
	}
	FlagBinary = &Flag{
		Name: "binary", Value: "file", Usage: "k0s to install; repeat it for each version and architecture (default: a download)",
		Field: listField(func(r *Request) *[]string { return &r.BinaryArgs }),
	}
	FlagMirror = &Flag{
		Name: "mirror", Value: "url", Usage: "place to download k0s from, laid out as its releases are",
		Field: textField(func(r *Request) *string { return &r.Mirror }, anyText),
	}
	FlagImageBundle = &Flag{
		Name: "image-bundle", Value: "file", Usage: "bundle of images for every host that runs a kubelet; repeats",
		Field: listField(func(r *Request) *[]string { return &r.BundleArgs }),
	}
	FlagBackups = &Flag{
		Name: "backups", Value: "place", Usage: "folder or s3://BUCKET/PREFIX of the backups",
		Field: textField(func(r *Request) *string { return &r.Backups }, CheckPlace),
	}
	FlagBefore = &Flag{
		Name: "before", Value: "time", Usage: "take the last backup before this time, such as '2026-12-01 03:00' in UTC, or an age such as 12h",
		Field: textField(func(r *Request) *string { return &r.Before }, checkMoment),
	}
	FlagPlaintext = &Flag{
		Name: "plaintext", Usage: "let a backup go to a bucket without encryption",
		Field: switchField(func(r *Request) *bool { return &r.Plaintext }),
	}
	FlagEncryptTo = &Flag{
		Name: "encrypt-to", Value: "key", Usage: "age or SSH public key to encrypt that backup to, or a file of them; repeats",
		Field: listField(func(r *Request) *[]string { return &r.EncryptTo }),
	}
	FlagControllersOnly = &Flag{
		Name: "controllers-only", Usage: "leave the workers on their version",
		Field: switchField(func(r *Request) *bool { return &r.ControllersOnly }),
	}
	FlagWorkerBatch = &Flag{
		Name: "worker-batch", Value: "number", Usage: "workers to upgrade at once (default: a tenth of them, and at least 1)",
		Field: fieldOf(func(r *Request) *int { return &r.WorkerBatch }, NumberFrom(1), strconv.Itoa),
	}
	FlagAllowNoBackup = &Flag{
		Name: "allow-no-backup", Usage: "permit an upgrade whose data is in an external database, which muster cannot back up",
		Field: switchField(func(r *Request) *bool { return &r.AllowNoBackup }),
	}
	FlagAllowOutage = &Flag{
		Name: "allow-outage", Usage: "permit a step that costs quorum for seconds, as with one or two voters",
		AnyPlay: true, ListedPlays: true,
		Field: switchField(func(r *Request) *bool { return &r.AllowOutage }),
	}
	FlagAllowRemoval = &Flag{
		Name: "allow-removal", Usage: "also remove stuck learners, and members with the finding corrupted-removal",
		Field: switchField(func(r *Request) *bool { return &r.AllowRemoval }),
	}
	FlagAllowReboot = &Flag{
		Name: "allow-reboot", Usage: "permit reboots, one node at a time", ListedPlays: true,
		Field: switchField(func(r *Request) *bool { return &r.AllowReboot }),
	}
	FlagAllowDataLoss = &Flag{
		Name: "allow-data-loss", Usage: "accept the loss of the data that the plan names",
		Field: switchField(func(r *Request) *bool { return &r.AllowDataLoss }),
	}
)

func checkFinding(code string) error {
	if code != "" && Code(code) != HostnameMixedCase {
		return fmt.Errorf("only %s is cured without naming each member", HostnameMixedCase)
	}
	return nil
}
