package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// bootstrap is what an etcd without data is started with.
type bootstrap struct {
	// peers are real peer URLs, with commas between.
	peers   string
	joining bool
	// promote is set if k0s sees its own learner through.
	promote bool
}

// smallLog spares each member 128 MB of preallocated disk.
var smallLog = sync.OnceFunc(func() { wal.SegmentSizeBytes = 1 << 20 })

func (h *Host) etcdDir() string { return h.spec.DataDir + "/etcd" }

func (h *Host) hasData() bool { return h.exists(h.etcdDir() + "/member/snap/db") }

func (h *Host) startEtcd(name string, b bootstrap) (*embed.Etcd, error) {
	smallLog()
	config := embed.NewConfig()
	config.Name, config.Dir = name, h.Path(h.etcdDir())
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	config.TickMs, config.ElectionMs = 50*uint(h.cluster.spec.Slowdown), 500*uint(h.cluster.spec.Slowdown)
	config.UnsafeNoFsync, config.QuotaBackendBytes = true, 64<<20
	config.StrictReconfigCheck = !h.cluster.spec.Unguarded
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.AdvertisePeerUrls = []url.URL{{Scheme: "http", Host: h.peer.Addr().String()}}
	config.AdvertiseClientUrls = []url.URL{{Scheme: "https", Host: clientAddress}}
	config.ClientTLSInfo = transport.TLSInfo{
		CertFile: h.Path(h.pki("etcd/server.crt")), KeyFile: h.Path(h.pki("etcd/server.key")),
		TrustedCAFile: h.Path(h.caFile()), ClientCertAuth: true,
	}
	config.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.ChainUnaryInterceptor(h.cluster.disguise)}
	var peers []string
	for i, peer := range strings.Split(b.peers, ",") {
		if peer == h.realPeerURL() {
			peers = append(peers, name+"="+peer)
		} else {
			peers = append(peers, fmt.Sprintf("peer%d=%s", i, peer))
		}
	}
	if config.InitialCluster = strings.Join(peers, ","); b.joining {
		config.ClusterState = embed.ClusterStateFlagExisting
	}
	// etcd's gateway dials the address as configured, so the port must be chosen first.
	for attempt := 0; ; attempt++ {
		probe, err := listen()
		if err != nil {
			return nil, err
		}
		config.ListenClientUrls = []url.URL{{Scheme: "https", Host: probe.Addr().String()}}
		_ = probe.Close()
		e, err := embed.StartEtcd(config)
		if err == nil || attempt == 5 || !strings.Contains(err.Error(), "address already in use") {
			return e, err
		}
	}
}

// clientAddress is where a host's etcd appears to listen.
const clientAddress = "127.0.0.1:2379"

func (h *Host) realPeerURL() string { return "http://" + h.peer.Addr().String() }

func (h *Host) peerURL() string { return "https://" + h.peerAddress() }

func (h *Host) peerAddress() string {
	return net.JoinHostPort(h.Address, strconv.Itoa(cmp.Or(h.spec.PeerPort, 2380)))
}

func (c *Cluster) hostAt(peerURL string) *Host {
	for _, h := range c.all() {
		if h.realPeerURL() == peerURL || h.peerURL() == peerURL {
			return h
		}
	}
	return nil
}

// disguise shows clients the peer URLs that the hosts appear to have.
func (c *Cluster) disguise(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	// etcd panics if asked for its status just after its own removal. That would
	// end a real one, and must not end the whole lab.
	defer func() {
		if recover() != nil {
			reply, err = nil, errNoEtcd
		}
	}()
	reply, err = handler(ctx, request)
	if list, ok := reply.(interface{ GetMembers() []*pb.Member }); ok {
		for _, m := range list.GetMembers() {
			m.PeerURLs = []string{c.hostAt(m.GetPeerURLs()[0]).peerURL()}
		}
	}
	return reply, err
}

// etcd returns nil unless the host's etcd is running.
func (h *Host) etcd() *embed.Etcd {
	if run := h.current(); run != nil {
		return run.etcd.Load()
	}
	return nil
}

// Voting reports whether the host's etcd runs, in the original cluster, with
// its peers in reach.
func (h *Host) Voting() bool { return h.etcd() != nil && !h.alone.Load() && !h.link.isCut() }

// isLearner is the server's own method, less its panic on a removed member.
func isLearner(e *embed.Etcd) bool {
	m := e.Server.Cluster().Member(e.Server.MemberID())
	return m != nil && m.IsLearner
}

var errNoEtcd = errors.New("connection refused")

// use calls f with the host's etcd, which is not closed meanwhile.
func (h *Host) use(f func(*embed.Etcd) error) error {
	run := h.current()
	if run == nil || !run.inUse.TryRLock() {
		return errNoEtcd
	}
	defer run.inUse.RUnlock()
	if e := run.etcd.Load(); e != nil {
		return f(e)
	}
	return errNoEtcd
}

// members is a linearizable list through the host's own etcd.
func (h *Host) members(ctx context.Context) (members []Member, err error) {
	err = h.use(func(e *embed.Etcd) error {
		if _, err := e.Server.Range(ctx, &pb.RangeRequest{Key: []byte("health")}); err != nil {
			return err
		}
		for _, m := range e.Server.Cluster().Members() {
			members = append(members, Member{m.ID.String(), m.Name, m.IsLearner, h.cluster.hostAt(m.PeerURLs[0]), uint64(m.ID)})
		}
		return nil
	})
	return members, err
}

func (h *Host) removeMember(ctx context.Context, id uint64) error {
	return h.use(func(e *embed.Etcd) error {
		_, err := e.Server.RemoveMember(ctx, id)
		return err
	})
}

// MemberID is the ID, in hexadecimal, that the host's etcd last ran under.
func (h *Host) MemberID() string { return strconv.FormatUint(h.link.id.Load(), 16) }
