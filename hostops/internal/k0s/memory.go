package k0s

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"muster/cluster"
	"muster/hostops/internal/probe"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/inventory"
)

// memory is what one probe of a controller learns for the next.
type memory struct {
	host inventory.Host
	// folders come from k0s's configuration, which only Go can parse. A probe
	// needs them where no running etcd shows its flags.
	folders etcdFolders
	// database is kine's file, and keepsNoMember is as the last probe has found it. Both come from that configuration too.
	database      string
	keepsNoMember bool
	// verdict is the last validation of the configuration. Validating starts the
	// k0s binary, so it is repeated only if the file or the binary has changed.
	verdict cluster.ConfigCheck
	// verdictFor is a hash of the file and the version that verdict is about.
	verdictFor [sha256.Size]byte
	// version is what the binary with that stamp said. Asking it again would start it in every probe.
	stamp, version string
	origin         probe.OriginMemory
}

func newMemory(host inventory.Host) probe.Memory { return &memory{host: host} }

func (m *memory) Inputs(needs op.Needs) script.Inputs {
	return script.Inputs{
		"inventory_binary":    m.host.Binary,
		"inventory_data_dir":  m.host.DataDir,
		"configured_etcd_dir": m.folders.data,
		"configured_wal_dir":  m.folders.wal,
		"configured_database": m.database,
		"keeps_no_member":     script.Yes(m.keepsNoMember),
		"compacted_record":    compactedRecord,
		"data_record":         dataRecord,
		"restored_record":     rebuild.RestoredRecord,
		"k0s_encrypted":       m.origin.Input(),
		"known_stamp":         m.stamp,
		"known_version":       m.version,
		"members_path":        cluster.KindEtcdMember.Path(""),
		"autopilot_path":      autopilotPlans,
		"token_records":       tokenRecords,
		"token_seconds":       strconv.Itoa(int(tokenLife.Seconds())),
		"cross_check":         script.Yes(needs.CrossCheck && needs.ObjectsFrom == cluster.HostID(m.host.ID())),
		"starting":            script.Yes(needs.Starting),
		"etcd_only":           script.Yes(needs.EtcdOnly),
		"validate":            m.whenToValidate(needs),
	}
}

func (m *memory) whenToValidate(needs op.Needs) string {
	switch {
	case m.verdict.File != "" || needs.Starting:
		return "never"
	case slices.Contains(needs.Validate, cluster.HostID(m.host.ID())):
		return "always"
	}
	return "in-doubt"
}

func (m *memory) Learn(host *cluster.Host, found script.Answers) (again bool) {
	m.learnVersion(found)
	onDisk := configOnDisk(found)
	wrongFolders := m.learnFolders(found, onDisk)
	staleVerdict := m.learnVerdict(host, found)
	unaskedOrigin := m.origin.Learn(host)
	return m.learnStorage(host, found, onDisk) || wrongFolders || staleVerdict || unaskedOrigin
}

// learnStorage reports whether the probe did not look for the right SQLite file, or was wrong about whether there is an etcd.
func (m *memory) learnStorage(host *cluster.Host, found script.Answers, onDisk config) bool {
	k, given := host.K0s, m.database
	wrongEtcd := k.KeepsNoMember() && found.Has("ca") || !k.KeepsNoMember() && m.keepsNoMember
	m.keepsNoMember = k.KeepsNoMember()
	if m.database = k.Kine.File; !k.Kine.Running {
		_, next := nextStorage(k, found, onDisk)
		m.database = next.File
	}
	return wrongEtcd || !slices.Contains([]string{"", given, found.Fact("database")}, m.database)
}

// smallestBinary tells k0s itself from a script, whose version may change while the script does not.
const smallestBinary = 1 << 20

func (m *memory) learnVersion(found script.Answers) {
	m.stamp = ""
	m.version = found.Fact("disk-version")
	var size int64
	var device string
	if _, err := fmt.Sscan(found.Fact("binary-stamp"), &size, &device); err == nil && size > smallestBinary && m.version != "" {
		m.stamp = found.Fact("binary-stamp")
	}
}

// learnFolders reports whether the probe looked for etcd's files in the wrong place.
func (m *memory) learnFolders(found script.Answers, onDisk config) bool {
	folders := onDisk.etcdFolders()
	changed := folders != m.folders
	m.folders = folders
	return changed && !found.Has("etcd-process")
}

// learnVerdict reports whether the probe skipped a validation that was due.
func (m *memory) learnVerdict(host *cluster.Host, found script.Answers) bool {
	text := fmt.Appendf(nil, "%q %q %q", found["config"].Stdout, found.Fact("config-file"), host.K0s.DiskVersion)
	subject := sha256.Sum256(text)
	check := host.K0s.Config
	if check.File != "" && (check.Problem == "" || check.Invalid) {
		m.verdict = check
		m.verdictFor = subject
		return false
	}
	if m.verdict.File == "" {
		return false
	}
	if subject == m.verdictFor {
		host.K0s.Config = m.verdict
		return false
	}
	m.verdict = cluster.ConfigCheck{}
	return true
}
