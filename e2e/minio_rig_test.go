package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"muster/internal/testbed"
)

const (
	minioUser     = "minio-root-user"
	minioPassword = "minio-root-password"
	// bucketName and inBucket are those of examples/backup.
	bucketName = "ops"
	inBucket   = "s3://" + bucketName + "/etcd"
	// hubAddress is the operator's, as the machines see it.
	hubAddress = "10.99.0.1"
)

// A minioServer is a real MinIO in the testbed's own network.
type minioServer struct {
	site
	*minio.Core
	http *http.Client
	url  string
	// variables are what muster is given.
	variables map[string]string
}

// startMinIO makes the bucket too. With the scheme https, the server has a CA of its own, which is ca.pem.
func startMinIO(s site, scheme, address string, options minio.MakeBucketOptions) *minioServer {
	s.t.Helper()
	if _, err := exec.LookPath("minio"); err != nil {
		s.t.Fatal("put MinIO's server on the PATH, as conda-forge's minio-server has it")
	}
	free, err := net.Listen("tcp", address+":0")
	must(s.t, err, free.Close())
	m := &minioServer{site: s, url: scheme + "://" + free.Addr().String()}
	m.variables = map[string]string{"AWS_ENDPOINT_URL": m.url, "AWS_ACCESS_KEY_ID": minioUser, "AWS_SECRET_ACCESS_KEY": minioPassword}
	folder := "minio-" + strings.ReplaceAll(free.Addr().String(), ":", "-")
	s.Sh("mkdir -p " + folder + "/data " + folder + "/certs")
	trusted := x509.NewCertPool()
	if scheme == "https" {
		s.Sh(fmt.Sprintf(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=minio -addext subjectAltName=IP:%s \
			-keyout %s/certs/private.key -out ca.pem 2>/dev/null; cp ca.pem %[2]s/certs/public.crt`, address, folder))
		trusted.AppendCertsFromPEM([]byte(s.Sh("cat ca.pem")))
		m.variables["AWS_CA_BUNDLE"] = s.Path("ca.pem")
	}
	server := exec.Command("minio", "server", "--quiet", "--address", free.Addr().String(), "--certs-dir", "certs", "data")
	server.Dir = s.Path(folder)
	server.Env = []string{
		"MINIO_ROOT_USER=" + minioUser, "MINIO_ROOT_PASSWORD=" + minioPassword, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "HOME=" + server.Dir,
	}
	must(s.t, server.Start())
	s.t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })

	m.http = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	m.Core, err = minio.NewCore(free.Addr().String(), &minio.Options{
		Creds: credentials.NewStaticV4(minioUser, minioPassword, ""), Secure: scheme == "https", Transport: m.http.Transport,
	})
	must(s.t, err)
	s.Until(func() string {
		if err := m.MakeBucket(s.t.Context(), bucketName, options); err != nil {
			return err.Error()
		}
		return ""
	})
	return m
}

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	for _, err := range errs {
		if err != nil {
			tb.Fatal(err)
		}
	}
}

// with returns the same server, for a muster with other variables. Each is NAME=VALUE.
func (m *minioServer) with(variables ...string) *minioServer {
	other := *m
	other.variables = maps.Clone(m.variables)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		other.variables[name] = value
	}
	return &other
}

// allowing gives muster a key with those statements of the example's policy, and no other permission.
func (m *minioServer) allowing(statements ...string) *minioServer {
	m.t.Helper()
	type statement struct {
		Sid, Effect      string
		Action, Resource []string
	}
	var policy struct {
		Version   string
		Statement []statement
	}
	text, err := os.ReadFile("../examples/backup/policy.json")
	must(m.t, err, json.Unmarshal(text, &policy))
	policy.Statement = slices.DeleteFunc(policy.Statement, func(s statement) bool { return !slices.Contains(statements, s.Sid) })
	text, err = json.Marshal(policy)
	must(m.t, err)
	role := credentials.STSAssumeRole{Client: m.http, STSEndpoint: m.url}
	role.Options = credentials.STSAssumeRoleOptions{AccessKey: minioUser, SecretKey: minioPassword, Policy: string(text)}
	keys, err := role.RetrieveWithCredContext(nil)
	must(m.t, err)
	return m.with("AWS_ACCESS_KEY_ID="+keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+keys.SecretAccessKey,
		"AWS_SESSION_TOKEN="+keys.SessionToken)
}

func (m *minioServer) command(args ...string) *exec.Cmd {
	command := m.Command(args...)
	if args[0] == "backups" {
		command.Args = command.Args[:1+len(args)]
	}
	command.Env = slices.DeleteFunc(command.Env, func(variable string) bool { return strings.HasPrefix(variable, "AWS_") })
	for name, value := range m.variables {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// expect also wants no credential in the output.
func (m *minioServer) expect(exit int, args ...string) testbed.Run {
	m.t.Helper()
	run := m.Finish(m.command(args...))
	if run.Exit != exit || strings.Contains(run.String(), m.variables["AWS_SECRET_ACCESS_KEY"]) ||
		strings.Contains(run.String(), m.variables["AWS_ACCESS_KEY_ID"]) {
		m.t.Fatalf("muster %v exited %d, and should exit %d and show no key:\n%s", args, run.Exit, exit, run)
	}
	return run
}

// versions lists every version and every delete marker.
func (m *minioServer) versions() (keys []string) {
	m.t.Helper()
	for object := range m.ListObjectsIter(m.t.Context(), bucketName, minio.ListObjectsOptions{Recursive: true, WithVersions: true}) {
		must(m.t, object.Err)
		if object.IsDeleteMarker {
			object.Key += " (hidden)"
		}
		keys = append(keys, object.Key)
	}
	return keys
}

func (m *minioServer) expectVersions(want ...string) {
	m.t.Helper()
	if got := m.versions(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		m.t.Fatalf("the bucket has %q, want %q", got, want)
	}
}
