package lab

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
)

// Secret is in every `k0s status -o json`, as real tokens and passwords are.
// It must never be found in anything that muster writes.
const Secret = "made-up-helm-password"

func (p *process) k0s(ctx context.Context) int {
	words := append(p.operands(), "", "")
	switch words[0] {
	case "version":
		return p.print("%s", cmp.Or(p.host.versionOf(p.args[0]), p.host.versionOf(k0sBinary)))
	case "install":
		return p.change(p.install)
	case "reset":
		return p.reset()
	case "sysinfo":
		return p.print("Operating system: Linux (pass)")
	case "status":
		return p.status()
	case "config":
		if words[1] == "create" {
			return p.print("spec: {storage: {type: etcd}}")
		}
		file, _ := p.option("--config")
		if err := p.host.validate(file); err != nil && file != "/dev/stdin" {
			return p.fail(1, "Error: %v", err)
		}
		return 0
	case "kubectl", "kc":
		return p.kubectl(ctx)
	case "backup":
		return p.change(p.backup)
	case "token":
		return p.change(func() int { return p.token(ctx, words[1], words[2]) })
	case "etcd":
		if status := p.findCertificates(); status != 0 {
			return status
		}
		if words[1] == "leave" {
			return p.change(func() int { return p.leave(ctx) })
		}
		return p.memberList(ctx)
	}
	return p.check(errUsage)
}

func (p *process) reset() int {
	switch {
	case !p.root:
		return p.fail(1, "Error: this command must be run as root!")
	case p.host.current() != nil:
		return p.fail(1, "Error: k0s seems to be running, please stop k0s before reset")
	}
	p.host.Reset()
	return 0
}

var storageType = regexp.MustCompile(`type: *(\w+)`)

// validate knows one mistake of the many that k0s finds.
func (h *Host) validate(file string) error {
	if !h.exists(file) {
		return errors.New("failed to read configuration file")
	}
	if m := storageType.FindStringSubmatch(h.readFile(file)); m != nil && m[1] != "etcd" && m[1] != "kine" {
		return fmt.Errorf(`spec: storage: type: Unsupported value: %q: supported values: "etcd", "kine"`, m[1])
	}
	return nil
}

// status says only that the process answers: it succeeds without quorum, and
// on a member that was removed.
func (p *process) status() int {
	r := p.host.current()
	if r == nil || !r.ready.Load() || !p.root {
		return p.fail(1, `Error: status: can't get "status" via "/run/k0s/status.sock": Get "http://localhost/status": `+
			`dial unix /run/k0s/status.sock: connect: no such file or directory`)
	}
	if format, _ := p.option("-o"); format != "json" {
		return p.print("Version: %s\nProcess ID: %d\nRole: controller\nWorkloads: false\nSingleNode: false", r.version, r.pid)
	}
	args, err := json.Marshal(r.args)
	p.print(`{"Version": %q, "Pid": %d, "Role": "controller", "Workloads": false, "Args": %s, "K0sVars": {"DataDir": %q},
  "ClusterConfig": {"spec": {"api": {"address": %[5]q}, "storage": {"type": "etcd", "etcd": {"peerAddress": %[5]q}},
    "extensions": {"helm": {"repositories": [{"name": "private", "password": %q}]}}}}}`,
		r.version, r.pid, args, p.host.spec.DataDir, p.host.Address, Secret)
	return p.check(err)
}

// findCertificates ignores --data-dir while k0s runs, as k0s does.
func (p *process) findCertificates() int {
	dir, _ := p.option("--data-dir")
	if dir = cmp.Or(dir, "/var/lib/k0s"); p.host.Running() {
		dir = p.host.spec.DataDir
	}
	if _, err := p.input([]string{dir + "/pki/apiserver-etcd-client.crt"}); err != nil {
		return p.fail(1, "Error: can't list etcd cluster members: %v", err)
	}
	return 0
}

// awaitMembers hangs for as long as there is no quorum or no local etcd.
func (p *process) awaitMembers(ctx context.Context) ([]Member, int) {
	if p.host.cluster.spec.Version == ByName {
		p.fail(0, `level=warning msg="grpc: addrConn.createTransport failed to connect to {Addr: \"127.0.0.1:2379\"}"`)
	}
	for {
		if e := p.host.etcd(); e != nil && isLearner(e) {
			return nil, p.fail(1, "Error: can't list etcd cluster members: etcdserver: rpc not supported for learner")
		}
		if members, err := p.host.members(ctx); err == nil {
			return members, 0
		}
		if !pause(ctx, 100*time.Millisecond) {
			return nil, killedStatus
		}
	}
}

// memberList is a map by name, so equal and empty names collapse.
func (p *process) memberList(ctx context.Context) int {
	members, status := p.awaitMembers(ctx)
	if status != 0 {
		return status
	}
	byName := map[string]string{}
	for _, m := range members {
		byName[m.Name] = m.Host.peerURL()
	}
	return p.check(json.NewEncoder(p.stdout).Encode(map[string]map[string]string{"members": byName}))
}

var dnsName = regexp.MustCompile(`^[\w.-]+$`)

// leave removes the local member if it is given no address.
func (p *process) leave(ctx context.Context) int {
	address, given := p.option("--peer-address")
	if !given {
		address = p.host.Address
	}
	if _, err := netip.ParseAddr(address); err != nil && !dnsName.MatchString(address) {
		return p.fail(1, `Error: invalid argument %q for "--peer-address" flag: neither an IP address nor a DNS name`, address)
	}
	members, status := p.awaitMembers(ctx)
	if status != 0 {
		return status
	}
	i := slices.IndexFunc(members, func(m Member) bool { return m.Host.Address == address })
	if i < 0 {
		return p.fail(1, "Error: peer not found: https://%s:2380", address)
	}
	if err := p.host.removeMember(ctx, members[i].number); err != nil {
		return p.fail(1, "Error: %s", err)
	}
	return 0
}

func (p *process) backup() int {
	var database bytes.Buffer
	if err := p.host.use(func(e *embed.Etcd) error {
		snapshot := e.Server.Backend().Snapshot()
		_, err := snapshot.WriteTo(&database)
		return errors.Join(err, snapshot.Close())
	}); err != nil {
		return p.check(err)
	}
	sum := sha256.Sum256(database.Bytes())
	database.Write(sum[:])
	zipped := gzip.NewWriter(p.stdout)
	archive := tar.NewWriter(zipped)
	errHeader := archive.WriteHeader(&tar.Header{Name: "etcd-snapshot.db", Size: int64(database.Len()), Mode: 0o600})
	_, err := database.WriteTo(archive)
	return p.check(errors.Join(errHeader, err, archive.Close(), zipped.Close()))
}
