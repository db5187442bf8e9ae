package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"muster/hostops/internal/script"
	"muster/internal/op"
)

// credentialsJob fetches what a forward needs. The key is kept in memory only.
func credentialsJob(client op.EtcdClient) script.Job {
	return script.Job{Inputs: clientInputs(client), Privileged: clientScript + "ask ca cat \"${ca_file:-/dev/null}\"\nreport_credentials"}
}

func clientInputs(c op.EtcdClient) script.Inputs {
	return script.Inputs{"endpoint": c.Endpoint, "ca_file": c.CAFile, "cert_file": c.CertFile, "key_file": c.KeyFile}
}

// clientTLS is nil for plain HTTP. An etcd that asks for no client certificate is shown none.
func clientTLS(endpoint string, credentials script.Answers) (*tls.Config, error) {
	if strings.HasPrefix(endpoint, "http://") {
		return nil, nil
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM(credentials["ca"].Stdout) {
		return nil, errors.New(unreadableCertificates)
	}
	if cert, read := credentials.Output("cert"); read && len(cert) == 0 {
		return config, nil
	}
	certificate, err := tls.X509KeyPair(credentials["cert"].Stdout, credentials["key"].Stdout)
	if err != nil {
		return nil, errors.New(unreadableCertificates)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

// A forward is a gRPC connection to one member, through its host's sshd.
type forward struct{ client *clientv3.Client }

// openForward never syncs endpoints, because members may all advertise 127.0.0.1.
func openForward(ctx context.Context, dial script.Forwarder, endpoint string, credentials script.Answers) (*forward, error) {
	config, err := clientTLS(endpoint, credentials)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	// gRPC would retry a refused forward until the deadline, and lose the reason.
	trial, err := dial(ctx, address.Host)
	if err != nil {
		return nil, fmt.Errorf("the SSH forward failed: %w", err)
	}
	_ = trial.Close()
	dialer := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx, address.Host) })
	client, err := clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{endpoint}, TLS: config, Logger: zap.NewNop(),
		MaxUnaryRetries: 1, DialOptions: []grpc.DialOption{dialer},
	})
	if err != nil {
		return nil, err
	}
	return &forward{client}, nil
}

func (f *forward) close() { _ = f.client.Close() }

// call does what etcd's gateway would do with the request. It uses the bare
// connection, which never sends a change twice.
func (f *forward) call(ctx context.Context, request op.EtcdRequest) ([]byte, error) {
	method, err := methodAt(request.Path)
	if err != nil {
		return nil, err
	}
	in := dynamicpb.NewMessage(method.Input())
	if err := protojson.Unmarshal([]byte(request.Body), in); err != nil {
		return nil, err
	}
	out := dynamicpb.NewMessage(method.Output())
	name := fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
	if err := f.client.ActiveConnection().Invoke(ctx, name, in, out); err != nil {
		return nil, err
	}
	return protojson.MarshalOptions{UseProtoNames: true}.Marshal(out)
}

// methodAt finds the gRPC method behind a path of the gateway. It reads etcd's
// own API definition, so a new kind of request needs no code here.
func methodAt(path string) (protoreflect.MethodDescriptor, error) {
	services := new(pb.StatusRequest).ProtoReflect().Descriptor().ParentFile().Services()
	for i := range services.Len() {
		methods := services.Get(i).Methods()
		for j := range methods.Len() {
			method := methods.Get(j)
			rule, _ := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
			if rule.GetPost() == path && !method.IsStreamingServer() {
				return method, nil
			}
		}
	}
	return nil, fmt.Errorf("%s cannot be called through an SSH forward", path)
}
