package hostops

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"muster/cluster"
)

// credentialsScript fetches what a client needs. The key stays in memory.
const credentialsScript = `ask ca cat "$ca_file"; lend_credentials`

func clientTLS(found answers) (*tls.Config, error) {
	certificate, err := tls.X509KeyPair(found["cert"].stdout, found["key"].stdout)
	authorities := x509.NewCertPool()
	if err != nil || !authorities.AppendCertsFromPEM(found["ca"].stdout) {
		return nil, errors.New("its certificates cannot be read")
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: authorities, MinVersion: tls.VersionTLS12}, nil
}

// etcdClient reaches a host's etcd through an SSH forward. It is pinned to that
// one member: every k0s member advertises 127.0.0.1, so endpoints are never synced.
func (s *session) etcdClient(ctx context.Context, endpoint string, found answers) (*clientv3.Client, error) {
	config, err := clientTLS(found)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	// gRPC would retry a refused forward until the deadline, and lose the reason.
	trial, err := s.forward(ctx, address.Host)
	if err != nil {
		return nil, fmt.Errorf("the SSH forward failed: %w", err)
	}
	_ = trial.Close()
	conn := s.conn
	return clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{endpoint}, TLS: config, Logger: zap.NewNop(), MaxUnaryRetries: 1,
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return conn.Forward(ctx, address.Host)
		})},
	})
}

// probeByForward asks etcd where there is no curl, or no gateway for it to talk to.
func (r *Reader) probeByForward(ctx context.Context, e *cluster.Etcd, found answers) {
	withCurl := "there is no curl"
	if found.has("status") {
		withCurl = e.Problem
	}
	e.Endpoint = cmp.Or(found.line("grpc-endpoint", 0), e.Endpoint)
	client, err := r.etcdClient(ctx, e.Endpoint, found)
	if err != nil {
		e.Problem = withCurl + ", and " + printable(err.Error())
		if strings.Contains(err.Error(), "refused") {
			e.Access = cluster.AccessForward
		}
		return
	}
	defer client.Close()
	limited := func(call func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(r.dialer.commandSeconds())*time.Second)
		defer cancel()
		return call(ctx)
	}
	learner := false
	if err := limited(func(ctx context.Context) error {
		s, err := pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
		if learner = s.GetIsLearner(); err == nil {
			takeStatus(e, gatewayStatus{
				Header: gatewayHeader{s.GetHeader().GetClusterId(), s.GetHeader().GetMemberId()}, Version: s.GetVersion(),
				DBSize: s.GetDbSize(), Leader: s.GetLeader(), AppliedIndex: s.GetRaftAppliedIndex(), Errors: s.GetErrors(),
			})
		}
		return err
	}); err != nil {
		// A forward that breaks and an etcd that hangs look alike from here.
		e.Problem = withCurl + ", and etcd did not answer through an SSH forward: " + printable(err.Error())
		return
	}
	e.Access, e.Running, e.Problem = cluster.AccessForward, true, ""
	if learner {
		e.Problem = isLearner
		return
	}
	list := func(linearizable bool) error {
		return limited(func(ctx context.Context) error { return listMembers(ctx, client, e, linearizable) })
	}
	if err = errors.New("it has no leader"); e.Status.Leader != 0 {
		err = list(true)
	}
	if e.Linearizable = err == nil; err != nil {
		e.Problem = printable(err.Error())
		_ = list(false)
		return
	}
	_ = limited(func(ctx context.Context) error {
		reply, err := pb.NewKVClient(client.ActiveConnection()).Range(ctx, &pb.RangeRequest{Key: []byte(originKey), Serializable: true})
		for _, kv := range reply.GetKvs() {
			e.Origin = uidIn(kv.GetValue())
		}
		return err
	})
}

var beforeLinearizableLists = regexp.MustCompile(`^3\.[0-4]\.`)

func listMembers(ctx context.Context, client *clientv3.Client, e *cluster.Etcd, linearizable bool) error {
	// Before 3.5 a member list cannot be linearizable, so a read of a key goes first.
	if linearizable && beforeLinearizableLists.MatchString(e.Status.Version) {
		if _, err := pb.NewKVClient(client.ActiveConnection()).Range(ctx, &pb.RangeRequest{Key: []byte("health")}); err != nil {
			return err
		}
	}
	reply, err := pb.NewClusterClient(client.ActiveConnection()).MemberList(ctx, &pb.MemberListRequest{Linearizable: linearizable})
	if err != nil {
		return err
	}
	var members []gatewayMember
	for _, m := range reply.GetMembers() {
		members = append(members, gatewayMember{m.GetID(), m.GetName(), m.GetPeerURLs(), m.GetIsLearner()})
	}
	if !setMembers(e, members) {
		return errors.New("the member list is empty")
	}
	return nil
}
