// Package storetest runs an S3 server on loopback, for tests. It keeps its objects in memory, and checks no signature.
package storetest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// These are the server's only bucket, and the credentials that [Server.Environment] names.
const (
	Bucket    = "backups"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// A Fault takes the server's place for every request. It passes on to next those that it leaves alone.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server is safe for concurrent use.
type Server struct {
	*httptest.Server
	Backend *s3mem.Backend

	mu       sync.Mutex
	fault    Fault
	requests []string
}

// New returns a server that the caller must start, with or without TLS, and close.
func New() *Server {
	s := &Server{Backend: s3mem.New()}
	// A new backend has no bucket of that name.
	_ = s.Backend.CreateBucket(Bucket)
	s3 := gofakes3.New(s.Backend).Server()
	unlocked := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("object-lock") {
			Refuse(w, http.StatusNotFound, "ObjectLockConfigurationNotFoundError", "")
		} else {
			s3.ServeHTTP(w, r)
		}
	})
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		fault := s.fault
		s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
		s.mu.Unlock()
		if fault == nil {
			unlocked(w, r)
		} else {
			fault(w, r, unlocked)
		}
	}))
	return s
}

// Start starts a server, and names it in this process's environment until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := New()
	s.Start()
	tb.Cleanup(s.Close)
	for name, value := range s.Environment(tb.TempDir()) {
		tb.Setenv(name, value)
	}
	return s
}

// Environment leads to this server, and shuts out every setting of the person who runs the tests. The folder is for the shared files.
func (s *Server) Environment(folder string) map[string]string {
	variables := map[string]string{
		"AWS_ENDPOINT_URL": s.URL, "AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey,
		"AWS_CONFIG_FILE": folder + "/config", "AWS_SHARED_CREDENTIALS_FILE": folder + "/credentials",
		// A mistake in muster must not reach the real address.
		"AWS_EC2_METADATA_SERVICE_ENDPOINT": s.URL,
	}
	for name := range strings.FieldsSeq(`AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL_STS AWS_SESSION_TOKEN AWS_PROFILE AWS_DEFAULT_PROFILE
		AWS_REGION AWS_DEFAULT_REGION AWS_CA_BUNDLE AWS_EC2_METADATA_DISABLED AWS_WEB_IDENTITY_TOKEN_FILE
		AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_CREDENTIALS_FULL_URI`) {
		variables[name] = ""
	}
	return variables
}

// Inject replaces the fault, and forgets the requests so far. nil mends the server.
func (s *Server) Inject(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault, s.requests = fault, nil
}

// Requests returns the method and the URI of each request that has all the texts.
func (s *Server) Requests(texts ...string) (matching []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
requests:
	for _, request := range s.requests {
		for _, text := range texts {
			if !strings.Contains(request, text) {
				continue requests
			}
		}
		matching = append(matching, request)
	}
	return matching
}

// Keys lists the bucket.
func (s *Server) Keys() (keys []string) {
	list, _ := s.Backend.ListBucket(Bucket, nil, gofakes3.ListBucketPage{})
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	return keys
}

// Put stores an object, whether or not one is there.
func (s *Server) Put(key string, content []byte) {
	// The bucket exists, and the size is right.
	_, _ = s.Backend.PutObject(Bucket, key, map[string]string{"Last-Modified": "Fri, 01 Jan 2027 00:00:00 GMT"},
		bytes.NewReader(content), int64(len(content)), nil)
}

// Get is nil for an object that is not there.
func (s *Server) Get(key string) []byte {
	object, err := s.Backend.GetObject(Bucket, key, nil)
	if err != nil {
		return nil
	}
	content, _ := io.ReadAll(object.Contents)
	return content
}

// Refuse writes an error as S3 does.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

// Refusing refuses each request of that method. With an empty method, it refuses all.
func Refusing(method string, status int, code, message string) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if method == "" || r.Method == method {
			Refuse(w, status, code, message)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// Drop ends the connection without another byte.
func Drop() { panic(http.ErrAbortHandler) }

// CutAfter sends that much of the answer to a request, and then drops the connection unless that was all.
func CutAfter(size int, w http.ResponseWriter, r *http.Request, next http.Handler) {
	answer := httptest.NewRecorder()
	next.ServeHTTP(answer, r)
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	if _, _ = w.Write(answer.Body.Next(size)); answer.Body.Len() > 0 {
		_ = http.NewResponseController(w).Flush()
		Drop()
	}
}
