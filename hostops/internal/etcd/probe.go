package etcd

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/pem"

	"muster/cluster"
	"muster/hostops/internal/network"
	"muster/hostops/internal/script"
	"muster/internal/op"
	"muster/internal/transport"
)

var (
	//go:embed client.sh
	clientScript string
	//go:embed probe.sh
	probeScript string

	// ProbeScript defines report_data, report_wal_head and probe_etcd with its two halves, for a distribution's probe to call.
	ProbeScript = clientScript + probeScript
)

const unreadableCertificates = "its certificates cannot be read"

// Read returns what the functions of [ProbeScript] found.
func Read(found script.Answers) cluster.Etcd {
	e := cluster.Etcd{
		Access:   cluster.AccessNone,
		Endpoint: found.Fact("etcd-endpoint"),
		CAFile:   found.Fact("etcd-ca-file"),
		CertFile: found.Fact("etcd-cert-file"),
		KeyFile:  found.Fact("etcd-key-file"),
		DataDir:  found.Fact("etcd-dir"),
		WALDir:   found.Fact("wal-dir"),
		HasData:  found.Has("etcd-data"),
		Running:  found.Has("etcd-process"),
	}
	e.NoLog = e.HasData && found.Has("no-wal")
	e.StoredID, e.StoredClusterID = storedIDs(found["wal-head"].Stdout)
	bundle, _ := found.Output("ca")
	e.CA, e.OtherCAs = Fingerprints(bundle)
	readCurlReplies(&e, found)
	if space, ok := found.Output("space-metrics"); ok {
		e.Status.CompactRevision = int64(metrics(space).value("etcd_debugging_mvcc_compact_revision"))
		e.Status.DBQuota = cmp.Or(e.Status.DBQuota, int64(metrics(space).value("etcd_server_quota_backend_bytes")))
	}
	return e
}

// Fingerprints names the first certificate of a CA file, and any further ones.
func Fingerprints(bundle []byte) (first cluster.Fingerprint, others []cluster.Fingerprint) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		sum := sha256.Sum256(block.Bytes)
		fingerprint := cluster.Fingerprint(hex.EncodeToString(sum[:]))
		if first == "" {
			first = fingerprint
		} else {
			others = append(others, fingerprint)
		}
	}
	return first, others
}

// readCurlReplies sets Access only if the outcome shows how etcd itself is doing.
func readCurlReplies(e *cluster.Etcd, found script.Answers) {
	status, asked := found["status"]
	if !asked {
		e.Problem = unreadableCertificates
		return
	}
	if status.Exit != network.CurlRefused && status.Exit != curlBadClientCert && status.Exit != curlBadCAFile {
		e.Running = true
	}
	switch status.Exit {
	case 0:
		if err := examine(e, recordedCaller(found)); err != nil {
			// Something other than the gateway answered, so etcd's health is unknown.
			e.Problem = err.Error()
			return
		}
		e.Access = cluster.AccessCurl
	case network.CurlRefused, network.CurlTimedOut:
		// etcd is down, or it hangs as it does after a start without quorum.
		e.Access = cluster.AccessCurl
		e.Problem = curlComplaint(status)
	default:
		// A failed TLS handshake says nothing about etcd, which may be taking writes.
		e.Problem = curlComplaint(status)
	}
}

// NeedsForward reports whether the probe found no curl, or no gateway for it to talk to.
func NeedsForward(found script.Answers) bool { return found.Has("key") }

// ReadByForward completes the result of [Read] through an SSH forward.
func ReadByForward(ctx context.Context, session *script.Session, e *cluster.Etcd, found script.Answers) {
	curlProblem := e.Problem
	if e.NoCurl = !found.Has("status"); e.NoCurl {
		curlProblem = "there is no curl"
	}
	e.Endpoint = cmp.Or(found.Fact("grpc-endpoint"), e.Endpoint)
	member, err := openForward(ctx, session.Forwarder(), e.Endpoint, found)
	if err != nil {
		e.Problem = curlProblem + ", and " + script.Printable(err.Error())
		// A refusal shows that the forward works and that etcd is down.
		if transport.IsRefused(err) {
			e.Access = cluster.AccessForward
		}
		return
	}
	defer member.close()
	err = examine(e, func(request op.EtcdRequest) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, session.Dialer.CommandLimit())
		defer cancel()
		return member.call(ctx, request)
	})
	if err != nil {
		// A forward that breaks and an etcd that hangs look alike from here.
		e.Problem = curlProblem + ", and etcd did not answer through an SSH forward: " + script.Printable(err.Error())
		return
	}
	e.Access = cluster.AccessForward
	e.Running = true
}
