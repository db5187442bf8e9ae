package lab

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/server/v3/embed"
)

// TokenPrefix begins every join token, as it does a real one.
const TokenPrefix = "H4sI"

func encodeToken(id string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = fmt.Fprintf(w, "kind: Config\nusers:\n- name: controller-bootstrap\n  user:\n    token: %s.%s\n", id, Secret)
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(zipped.Bytes())
}

// token is `k0s token create` and `k0s token invalidate`.
func (p *process) token(ctx context.Context, verb, id string) int {
	if r := p.host.current(); r == nil || !r.ready.Load() {
		return p.fail(1, "Error: failed to get k0s status")
	}
	if verb == "create" {
		id = strings.ToLower(rand.Text()[:6])
		if err := p.host.edit(ctx, tokensPath, id, func(*Object) {}); err != nil {
			return p.check(err)
		}
		return p.print("%s", encodeToken(id))
	}
	o, err := p.host.get(ctx, tokensPath+"/"+id)
	if err == nil {
		err = p.host.erase(ctx, tokensPath+"/"+id, o.Metadata.ResourceVersion)
	} else if errors.Is(err, errNotFound) {
		err = nil
	}
	return p.check(err)
}

// Tokens lists the join tokens that are valid.
func (c *Cluster) Tokens() (tokens []string, err error) {
	err = c.eventually(func(ctx context.Context, h *Host) error {
		objects, err := h.collection(ctx, tokensPath)
		tokens = nil
		for _, o := range objects {
			tokens = append(tokens, encodeToken(o.Metadata.Name))
		}
		return err
	})
	return tokens, err
}

// joinWith adds the host's member as k0s does: as a voter at once, or as a
// learner on the version with the fix. It keeps a CA that is there already.
func (h *Host) joinWith(ctx context.Context, token string) (b bootstrap, err error) {
	tokens, err := h.cluster.Tokens()
	if err != nil || !strings.HasPrefix(token, TokenPrefix) || !strings.Contains(strings.Join(tokens, " "), strings.TrimSpace(token)) {
		return b, errors.New("failed to join existing cluster: the token is not valid")
	}
	b.joining, b.promote = true, h.cluster.spec.Version == ByID
	m := h.newMember(b.promote)
	err = h.cluster.eventually(func(attempt context.Context, via *Host) error {
		members, err := via.members(attempt)
		if err != nil || ctx.Err() != nil {
			return err
		}
		peers := []*Host{h}
		for _, member := range members {
			if member.Host != h {
				peers = append(peers, member.Host)
			}
		}
		if b.peers = peerList(peers); !h.exists(h.caFile()) {
			err = h.trust(via.authority())
		}
		return errors.Join(err, via.addMember(attempt, m))
	})
	if h.alone.Store(false); h.exists(joinFails) {
		h.remove(joinFails)
		return b, errors.New("etcd exits at once")
	}
	return b, errors.Join(err, ctx.Err())
}

func (h *Host) promote(ctx context.Context, learner *Host) error {
	return h.use(func(e *embed.Etcd) error {
		// Any other member would ask the leader over a route that the lab lacks.
		if e.Server.Lead() != uint64(e.Server.MemberID()) {
			return errors.New("not the leader")
		}
		_, err := e.Server.PromoteMember(ctx, learner.link.id.Load())
		return err
	})
}
