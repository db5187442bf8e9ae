package k0s

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"muster/hostops/internal/change"
	"muster/hostops/internal/kube"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

func init() { change.Register(invalidateToken) }

//go:embed token.sh
var tokenScript string

const (
	// tokenLife covers k0s's own retries of a join, which last four minutes.
	tokenLife = 10 * time.Minute
	// tokenRecords has a file for each host that a token was made for. It holds
	// the token's ID, which is no secret, so that any later run can invalidate it.
	tokenRecords = "/var/lib/muster/tokens"
	// tokenPrefix begins every token, as it does all gzip data in base64.
	tokenPrefix = "H4sI"
	// noToken fills the token file between joins. k0s exits on it, and so founds no cluster.
	noToken = "# no join is under way"
)

// handToken has the sponsor make a join token, and writes it into the joiner's
// token file. The token is never returned, and is in no argument list.
func handToken(ctx context.Context, sponsor, joiner *change.Host, o op.Join) error {
	err := copyToken(ctx, sponsor, joiner, o)
	// The error for a broken connection may quote the last line that the host printed.
	if err != nil && strings.Contains(err.Error(), tokenPrefix) {
		return errors.New("the token could not be handed over")
	}
	return err
}

func copyToken(ctx context.Context, sponsor, joiner *change.Host, o op.Join) error {
	// The record holds one ID, so an earlier token must end before it is forgotten.
	if _, err := invalidateToken(ctx, sponsor, op.InvalidateToken{K0s: o.SponsorK0s, Hostname: o.Hostname}); err != nil {
		return err
	}
	found, err := sponsor.Call(ctx, kube.Limit, "make_token", script.Job{
		Inputs:     recordInputs(o.Hostname),
		Commands:   script.Commands{"run_create": o.CreateToken("--expiry=" + tokenLife.String())},
		Privileged: tokenScript,
	})
	if err != nil {
		return err
	}
	token := strings.TrimSpace(string(found["make_token"].Stdout))
	if token == "" {
		return errors.New("`k0s token create` printed nothing")
	}
	_, err = joiner.Call(ctx, change.FileLimit, "write_private_file", script.Job{
		Inputs:     script.Inputs{"path": o.TokenFile, "content": token},
		Privileged: tokenScript,
	})
	return err
}

func recordInputs(hostname string) script.Inputs {
	return script.Inputs{"record": tokenRecords + "/" + hostname}
}

func invalidateToken(ctx context.Context, h *change.Host, o op.InvalidateToken) (op.Result, error) {
	if err := kube.CheckName("host", o.Hostname); err != nil {
		return op.Result{Change: op.Harmless}, err
	}
	job := script.Job{Inputs: recordInputs(o.Hostname), Privileged: tokenScript}
	found, err := h.Call(ctx, change.FileLimit, "read_token_id", job)
	id := found.Fact("read_token_id")
	if err != nil || id == "" {
		return op.Result{}, err
	}
	job.Commands = script.Commands{"run_invalidate": o.Argv(id)}
	_, err = h.Call(ctx, kube.Limit, "invalidate_token", job)
	return op.Result{}, err
}
