package store

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"time"

	"github.com/google/shlex"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A keyProgram is a profile's credential_process. minio's own has no time limit, knows no quotes, and may run for every request.
type keyProgram struct {
	command string
	timeout time.Duration
	// renewAt is zero for keys that do not expire.
	renewAt time.Time
	hasRun  bool
}

// A programError quotes nothing that the program has printed.
type programError string

func (e programError) Error() string { return string(e) }

func (p *keyProgram) IsExpired() bool {
	return !p.hasRun || !p.renewAt.IsZero() && time.Now().After(p.renewAt)
}

func (p *keyProgram) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *keyProgram) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	ctx := context.Background()
	if cc != nil && cc.Context != nil {
		ctx = cc.Context
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	words, err := shlex.Split(p.command)
	if err != nil || len(words) == 0 {
		return credentials.Value{}, programError("its command has an open quote, or is empty")
	}
	program := exec.CommandContext(ctx, words[0], words[1:]...)
	program.WaitDelay = time.Second
	output, err := program.Output()
	var given struct {
		AccessKeyID, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	switch {
	case ctx.Err() != nil:
		return credentials.Value{}, programError(fmt.Sprintf("it has not ended within %v", p.timeout))
	case err != nil:
		return credentials.Value{}, programError(err.Error())
	case json.Unmarshal(output, &given) != nil || given.AccessKeyID == "" || given.SecretAccessKey == "":
		return credentials.Value{}, programError("its output is not the JSON that AWS describes")
	}
	p.hasRun, p.renewAt = true, given.Expiration
	if !p.renewAt.IsZero() {
		// The keys are renewed after four fifths of their life.
		p.renewAt = p.renewAt.Add(-time.Until(p.renewAt) / 5)
	}
	return credentials.Value{
		AccessKeyID: given.AccessKeyID, SecretAccessKey: given.SecretAccessKey, SessionToken: given.SessionToken,
		SignerType: credentials.SignatureV4,
	}, nil
}
