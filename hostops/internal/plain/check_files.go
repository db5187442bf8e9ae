package plain

import (
	"context"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/rebuild"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() {
	rebuild.Register(cluster.PlainEtcd, rebuild.Distribution{Compare: checkFiles, SetInitialCluster: setInitialCluster})
}

// checkFiles says what the next start would lack. A backup of plain etcd has no files that it could be given.
func checkFiles(ctx context.Context, session *script.Session, _ op.RestoreFiles, _ *backup.Contents) (*rebuild.Difference, error) {
	next, err := askNextLaunch(ctx, session)
	if err != nil {
		return nil, err
	}
	var named backup.NamedFiles
	for _, flag := range []string{"cert-file", "key-file", "trusted-ca-file", "peer-cert-file", "peer-key-file", "peer-trusted-ca-file"} {
		if file := next.path(flag); file != "" {
			named = append(named, &backup.Named{Setting: flag, Path: file, Needed: true})
		}
	}
	if named, err = named.Read(ctx, session, backup.ReadOptions{}); err != nil {
		return nil, err
	}
	// Only a binary is asked for its version, since a script may ignore its arguments and start the member's container.
	found, failure := session.Read(ctx, script.Job{
		Inputs:     script.Inputs{"program": next.program(), "limit": strconv.Itoa(session.Dialer.CommandSeconds())},
		Privileged: `if [ "$(head -c 4 "$program" | tail -c 3)" = ELF ]; then ask version within "$limit" "$program" --version; fi`,
	})
	if failure != nil {
		return nil, failure
	}
	version, _, _ := strings.Cut(string(found["version"].Stdout), "\n")
	return &rebuild.Difference{FileCheck: cluster.FileCheck{
		Lacks: named.Lacking(), Quota: rebuild.QuotaOf(next.flags["quota-backend-bytes"]), Etcd: script.Printable(version),
	}}, nil
}

// askNextLaunch asks twice, since only the first answer says which config file the unit names.
func askNextLaunch(ctx context.Context, session *script.Session) (next launch, err error) {
	for range 2 {
		found, failure := session.Read(ctx, script.Job{
			Inputs: script.Inputs{
				"limit": strconv.Itoa(session.Dialer.CommandSeconds()), "plain_properties": unitProperties, "plain_config_files": next.configFile,
			},
			Privileged: probeScript + "by_lines; etcd_report_unit; etcd_report_files config $plain_config_files",
		})
		if failure != nil {
			return next, failure
		}
		_, next = launches(found)
	}
	return next, nil
}
