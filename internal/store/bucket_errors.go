package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/minio/minio-go/v7"

	"muster/cluster"
)

// An Error is a bucket's. It names the cause and the fix, and holds no credential.
type Error struct {
	text string
	kind error
}

func (e *Error) Error() string { return e.text }

// Unwrap gives [ErrLocked], [ErrUnavailable], one of io/fs's errors, or nil.
func (e *Error) Unwrap() error { return e.kind }

// A request is tried five times within about four seconds. One that has made no progress is tried only twice, since each try takes long.
const (
	tries          = 5
	triesWhenStuck = 2
)

// retry takes the place of minio's own, which leaves out some requests and every body that is cut short.
func (b *bucket) retry(ctx context.Context, verb, name string, try func() error) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: b.firstPause, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: backoff.DefaultMaxInterval,
	}
	stuck := 0
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if errors.Is(err, errStuck) {
			stuck++
		}
		if err != nil && (stuck == triesWhenStuck || !errors.Is(b.diagnose(err).kind, ErrUnavailable) || isFull(err)) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	found := b.diagnose(err)
	if !errors.Is(found, ErrLocked) {
		found.text = fmt.Sprintf("cannot %s %s: %s", verb, strings.TrimSuffix(b.Path(name), "/"), found.text)
	}
	found.text = cluster.Printable(b.withoutKeys(found.text))
	return found
}

// These match whole codes and phrases, since a message may quote a name such as etcd-worm.
var (
	saysLocked = regexp.MustCompile(`(?i)by object lock|is WORM protected|^(RetentionPolicyNotMet|ObjectUnderActiveHold) `)
	saysFull   = regexp.MustCompile(`(?i)^\w*(QuotaExceeded|StorageFull) |(quota|cap) exceeded|no space left`)
)

func isFull(err error) bool {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	return reply.StatusCode == http.StatusInsufficientStorage || saysFull.MatchString(reply.Code+" "+reply.Message)
}

func (b *bucket) diagnose(err error) *Error {
	reply, isReply := errors.AsType[minio.ErrorResponse](err)
	if !isReply {
		return b.diagnoseConnection(err)
	}
	says := func(kind error, cause, fix string) *Error {
		message := b.withoutKeys(strings.TrimRight(reply.Message, ". \n"))
		return &Error{text: fmt.Sprintf("%s (%s: %.200s); %s", cause, reply.Code, message, fix), kind: kind}
	}
	switch code, status := reply.Code, reply.StatusCode; {
	case code == minio.NoSuchBucket || code == "InvalidBucketName":
		return says(nil, "there is no such bucket at "+b.client.EndpointURL().Host, "make it, or check its name and AWS_ENDPOINT_URL")
	case code == minio.NoSuchKey || code == minio.NoSuchVersion:
		return &Error{text: "there is no such file", kind: fs.ErrNotExist}
	case status == http.StatusPreconditionFailed || code == "ConditionalRequestConflict":
		return &Error{text: "it exists", kind: fs.ErrExist}
	case isFull(err):
		return says(ErrUnavailable, "the store is full", "make room, or raise the bucket's quota")
	case code == "InvalidAccessKeyId":
		return says(nil, b.client.EndpointURL().Host+" does not know the access key",
			"check AWS_ACCESS_KEY_ID, AWS_PROFILE and AWS_ENDPOINT_URL")
	case code == "SignatureDoesNotMatch":
		return says(nil, "the secret key is wrong", "check AWS_SECRET_ACCESS_KEY, or the profile's aws_secret_access_key")
	case code == "ExpiredToken" || code == "InvalidToken" || code == "InvalidTokenId":
		return says(nil, "the session token is not valid", "renew AWS_SESSION_TOKEN")
	case code == "RequestTimeTooSkewed":
		return says(nil, "the clocks of this machine and the store differ", "set the one that is wrong")
	case code == minio.AuthorizationHeaderMalformed || code == minio.InvalidRegion || status == http.StatusMovedPermanently:
		return says(nil, "the region is wrong", "set AWS_REGION to "+cmp.Or(reply.Region, "the bucket's"))
	case status < http.StatusInternalServerError && saysLocked.MatchString(code+" "+reply.Message):
		return says(ErrLocked, "it is locked", "it can be deleted when the lock has ended")
	case code == "InvalidObjectState":
		return says(nil, "it is in an archive tier", "have the store restore that object first")
	case status == http.StatusForbidden:
		return says(fs.ErrPermission, "the key has no permission", "examples/backup/policy.json has what it must be allowed")
	case strings.Contains(reply.Message, "HTTP request to an HTTPS server"):
		return &Error{text: b.client.EndpointURL().Host + " speaks only TLS; begin AWS_ENDPOINT_URL with https://"}
	case status == http.StatusNotImplemented:
		return says(errors.ErrUnsupported, "the store lacks that part of S3", "use another store")
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout,
		code == "RequestTimeout", code == "BadDigest", code == "IncompleteBody", code == minio.InternalError, code == "SlowDown":
		return says(ErrUnavailable, "the store has failed", "try again later")
	}
	return says(nil, "the store has refused", "check that AWS_ENDPOINT_URL is that of its S3 API")
}

func (b *bucket) diagnoseConnection(err error) *Error {
	host := b.client.EndpointURL().Host
	if own, isOwn := errors.AsType[*Error](err); isOwn {
		return &Error{text: own.text, kind: own.kind}
	}
	if request, isRequest := errors.AsType[*url.Error](err); isRequest {
		err = request.Err
	}
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return &Error{text: fmt.Sprintf("the certificate of %s is not trusted (%s); name its CA in AWS_CA_BUNDLE", host, err)}
	case errors.Is(err, http.ErrSchemeMismatch):
		return &Error{text: host + " does not speak TLS; if that is meant, begin AWS_ENDPOINT_URL with http://"}
	case errors.Is(err, errStuck):
		text := fmt.Sprintf("%s is too slow: twice it has made no progress for %v; --timeout sets that limit", host, b.Timeout)
		return &Error{text: text, kind: ErrUnavailable}
	case errors.Is(err, io.ErrUnexpectedEOF) || strings.HasPrefix(err.Error(), "Connection closed by foreign host"):
		return &Error{text: "the connection to " + host + " has dropped", kind: ErrUnavailable}
	}
	return &Error{text: fmt.Sprintf("the connection to %s has failed: %.200s", host, b.withoutKeys(err.Error())), kind: ErrUnavailable}
}

// withoutKeys is for a store or a proxy that quotes the request in its answer.
func (b *bucket) withoutKeys(text string) string {
	if keys := b.keys.last.Load(); keys != nil {
		for _, secret := range []string{keys.SessionToken, keys.SecretAccessKey, keys.AccessKeyID} {
			// A shorter one would match within any word, and its place there would give it away.
			if len(secret) >= 8 {
				text = strings.ReplaceAll(text, secret, "(withheld)")
			}
		}
	}
	return text
}
