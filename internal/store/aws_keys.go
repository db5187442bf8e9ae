package store

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// askMetadata must be "false" before muster asks the cloud's metadata address. AWS's own tools ask unless it is "true".
const askMetadata = "AWS_EC2_METADATA_DISABLED"

// A keySource gives the keys that sign each request, and renews those that expire.
type keySource struct {
	credentials.Provider
	// what names the source in an error.
	what string
	last atomic.Pointer[credentials.Value]
}

// keys chooses one source. A chain would pass over one that is broken, and end in an unsigned request.
func (p profile) keys(timeout time.Duration) (*keySource, error) {
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	switch {
	case id != "" || secret != "":
		return staticKeys(id, secret, os.Getenv("AWS_SESSION_TOKEN"), "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		sts := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))
		return &keySource{Provider: &credentials.IAM{Endpoint: sts}, what: "the web identity"}, nil
	case p.settings["role_arn"] != "":
		return nil, fmt.Errorf("the profile %q has a role_arn, and muster assumes no role; use a profile with "+
			"`credential_process = aws configure export-credentials --profile %[1]s`", p.name)
	case p.settings["aws_access_key_id"] != "" || p.settings["aws_secret_access_key"] != "":
		return staticKeys(p.settings["aws_access_key_id"], p.settings["aws_secret_access_key"], p.settings["aws_session_token"],
			fmt.Sprintf("give the profile %q both aws_access_key_id and aws_secret_access_key", p.name))
	case p.settings["credential_process"] != "":
		program := &keyProgram{command: p.settings["credential_process"], timeout: timeout}
		return &keySource{Provider: program, what: fmt.Sprintf("the credential_process of the profile %q", p.name)}, nil
	case p.settings["sso_role_name"] != "":
		login := &credentials.FileAWSCredentials{Profile: p.name}
		return &keySource{Provider: login, what: fmt.Sprintf("the SSO login of the profile %q", p.name)}, nil
	case !strings.EqualFold(os.Getenv(askMetadata), "false"):
		return nil, errors.New("there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. " +
			"For the role of a cloud's machine or container, set " + askMetadata + "=false")
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return &keySource{Provider: &credentials.IAM{}, what: "the container's role"}, nil
	}
	service := strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	return &keySource{Provider: &credentials.IAM{Endpoint: service}, what: "the metadata service"}, nil
}

// staticKeys trims each, since a variable from a file or a Secret often ends in a line break.
func staticKeys(id, secret, token, fix string) (*keySource, error) {
	if id == "" || secret == "" {
		return nil, errors.New("half of the credentials are missing; " + fix)
	}
	return &keySource{Provider: &credentials.Static{Value: credentials.Value{
		AccessKeyID: strings.TrimSpace(id), SecretAccessKey: strings.TrimSpace(secret), SessionToken: strings.TrimSpace(token),
		SignerType: credentials.SignatureV4,
	}}}, nil
}

// RetrieveWithCredContext implements [credentials.Provider]. Its error quotes no answer, since that may hold a key or a token.
func (s *keySource) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	keys, err := s.Provider.RetrieveWithCredContext(cc)
	if err == nil && keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
		s.last.Store(&keys)
		return keys, nil
	}
	failure := &Error{text: s.what + " has given no credentials"}
	if request, isRequest := errors.AsType[*url.Error](err); isRequest {
		failure.text, failure.kind = failure.text+": "+request.Err.Error(), ErrUnavailable
	} else if errors.As(err, new(programError)) || errors.As(err, new(*os.PathError)) {
		failure.text += ": " + err.Error()
	}
	failure.text += "; `aws sts get-caller-identity` tries the same source"
	return keys, failure
}
