package probe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/redact"
	"muster/hostops/internal/script"
)

// readVitals reads what vitals.sh found. It comes after the distribution has read etcd's status.
func readVitals(h *cluster.Host, found script.Answers) {
	v := &h.Vitals
	v.Defragmenting = found.Has("defragmenting")
	readCertificates(h, found)
	readKeys(h, found)
	readEtcdProcess(h, found)
	readMemoryKill(h, found)
	h.Etcd.PeerCertFile = found.Fact("peer-cert")
	h.Etcd.PeerKeyFile = found.Fact("peer-key")
	v.Paths = network.OpenPaths(found["paths"], h.Etcd.PeerKeyFile != "")
	if h.Etcd.DataDir != "" || h.K0s.KeepsNoMember() {
		readFileSystems(v, found)
	}
	if found.Has("no-log") || found["log"].Exit != 0 {
		v.NotChecked = append(v.NotChecked, "why it is not well, since no log could be read")
	}
}

// openPathsByForward stands for try_peers on a host without curl. It keeps the results that need no further test.
func openPathsByForward(ctx context.Context, session *script.Session, e cluster.Etcd) []cluster.PeerPath {
	var urls []string
	for _, m := range e.Members {
		if m.ID != e.Status.MemberID && network.IsPlainURL(m.PeerURL()) {
			urls = append(urls, m.PeerURL())
		}
	}
	return slices.DeleteFunc(network.PathsByForward(ctx, session, urls), func(p cluster.PeerPath) bool {
		return p.State != cluster.PathOpen && p.State != cluster.PathUnknown
	})
}

func readFileSystems(v *cluster.Vitals, found script.Answers) {
	if !found.Has("blocks") {
		return
	}
	blocks := dfRows(found, "blocks")
	inodes := dfRows(found, "inodes")
	switch {
	case len(blocks) == 0:
		v.NotChecked = append(v.NotChecked, "free space, since `df` did not work")
	case len(inodes) != len(blocks):
		v.NotChecked = append(v.NotChecked, "free inodes, since `df -i` did not work")
		inodes = make([]dfRow, len(blocks))
	}
	for i, row := range blocks {
		if !slices.ContainsFunc(v.FileSystems, func(known cluster.FileSystem) bool { return known.Mount == row.mount }) {
			v.FileSystems = append(v.FileSystems, cluster.FileSystem{
				Mount: row.mount, Size: row.total << 10, Free: row.free << 10, Inodes: inodes[i].total, FreeInodes: inodes[i].free,
			})
		}
	}
}

type dfRow struct {
	mount       string
	total, free int64
}

// dfRows finds the columns from the one with the percentage, since a device's name and a mount point may have spaces.
func dfRows(found script.Answers, name string) (rows []dfRow) {
	out, _ := found.Output(name)
	for _, line := range strings.Split(string(out), "\n")[1:] {
		fields := strings.Fields(line)
		i := slices.IndexFunc(fields, func(field string) bool { return strings.HasSuffix(field, "%") || field == "-" })
		if i < 4 {
			continue
		}
		total, totalErr := strconv.ParseInt(fields[i-3], 10, 64)
		free, freeErr := strconv.ParseInt(fields[i-1], 10, 64)
		if totalErr == nil && freeErr == nil {
			rows = append(rows, dfRow{script.Printable(strings.Join(fields[i+1:], " ")), total, free})
		}
	}
	return rows
}

const defaultQuota = 2 << 30

func readEtcdProcess(h *cluster.Host, found script.Answers) {
	if !found.Has("etcd-settings") || !h.Etcd.Running {
		return
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(found["etcd-settings"].Stdout)) {
		name, value, hasValue := strings.Cut(strings.TrimSpace(line), "=")
		if !hasValue {
			value = "true"
		}
		settings[name] = value
	}
	process := &h.Vitals.Process
	start, age := ReadProcess(found, "etcd-stat")
	process.Start = start
	process.AgeSeconds = int(age.Seconds())
	process.Frozen = isStopped(found, "etcd-stat")
	process.Forced, _ = strconv.ParseBool(cmp.Or(settings["--force-new-cluster"], settings["ETCD_FORCE_NEW_CLUSTER"]))
	proxyIn := func(name string) string {
		proxy := cmp.Or(settings[name], settings[strings.ToLower(name)])
		return script.Printable(redact.Text(proxy[strings.LastIndex(proxy, "@")+1:]))
	}
	if process.Proxy, process.HTTPProxy = proxyIn("HTTPS_PROXY"), proxyIn("HTTP_PROXY"); process.Proxy+process.HTTPProxy != "" {
		// This is not cut short, since any entry may be the one that spares a peer.
		process.NoProxy = cluster.Printable(cmp.Or(settings["NO_PROXY"], settings["no_proxy"]))
	}

	// etcd tells its quota only from 3.6 on.
	status := &h.Etcd.Status
	if status.MemberID != 0 && status.DBQuota == 0 && settings["--config-file"]+settings["ETCD_CONFIG_FILE"] == "" {
		var quota int64
		_, _ = fmt.Sscan(cmp.Or(settings["--quota-backend-bytes"], settings["ETCD_QUOTA_BACKEND_BYTES"]), &quota)
		status.DBQuota = max(0, cmp.Or(quota, defaultQuota))
	}
}
