// Package lab is the practice fleet: real SSH servers on loopback in front of
// real embedded etcd, with a stand-in for k0s, its objects and the init system.
//
// It interprets the very scripts that muster sends, against a folder per host.
// It starts no process, needs no root, and connects to nothing but itself. It
// imports no other package of muster, so that it cannot share their mistakes.
package lab

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Fleet is a set of practice clusters with one login.
type Fleet struct {
	dir     string
	booted  time.Time
	hostKey ssh.Signer
	userKey ssh.PublicKey
	// ctx ends when the fleet is closed, and every command with it.
	ctx  context.Context //nolint:containedctx // It is the fleet's lifetime.
	stop context.CancelFunc
	work sync.WaitGroup

	mu       sync.Mutex
	clusters []*Cluster
	networks int
	severed  map[string]bool
	conns    map[*ssh.ServerConn]bool
}

// New makes an empty fleet that keeps all its files in dir.
func New(dir string) (*Fleet, error) {
	f := &Fleet{dir: dir, booted: time.Now().Add(-time.Hour), severed: map[string]bool{}, conns: map[*ssh.ServerConn]bool{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	_, hostKey, errHost := ed25519.GenerateKey(nil)
	userPublic, userKey, errUser := ed25519.GenerateKey(nil)
	block, errPEM := ssh.MarshalPrivateKey(userKey, "muster-lab")
	if err := errors.Join(errHost, errUser, errPEM, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	f.hostKey, errHost = ssh.NewSignerFromKey(hostKey)
	f.userKey, errUser = ssh.NewPublicKey(userPublic)
	config := fmt.Sprintf("User ops\nIdentityFile %q\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile %q\n",
		filepath.Join(dir, "id_ed25519"), f.KnownHosts())
	return f, errors.Join(errHost, errUser,
		os.WriteFile(filepath.Join(dir, "id_ed25519"), pem.EncodeToMemory(block), 0o600),
		os.WriteFile(f.SSHConfig(), []byte(config), 0o600))
}

// Inventory is the path of the fleet's inventory.
func (f *Fleet) Inventory() string { return filepath.Join(f.dir, "fleet.yaml") }

// SSHConfig is the path of an ssh_config with which ssh and muster get in.
func (f *Fleet) SSHConfig() string { return filepath.Join(f.dir, "ssh_config") }

// KnownHosts is the path of the fleet's host keys.
func (f *Fleet) KnownHosts() string { return filepath.Join(f.dir, "known_hosts") }

// Close stops every server and waits for them.
func (f *Fleet) Close() {
	f.stop()
	f.mu.Lock()
	clusters := f.clusters
	f.mu.Unlock()
	for _, c := range clusters {
		for _, h := range c.all() {
			f.work.Go(h.close)
		}
	}
	f.work.Wait()
}

// Sever cuts every connection of an SSH user and admits no new one. To the
// hosts that is the user's process being killed: what it started runs on.
func (f *Fleet) Sever(user string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.severed[user] = true
	for conn := range f.conns {
		if conn.User() == user {
			_ = conn.Close()
		}
	}
}

// Admit lets a severed user connect again.
func (f *Fleet) Admit(user string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.severed, user)
}

func (f *Fleet) uptime() time.Duration { return time.Since(f.booted) }

// register adds a cluster to the fleet, and
// rewrites the inventory and the host keys.
func (f *Fleet) register(c *Cluster) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clusters = append(f.clusters, c)
	slices.SortFunc(f.clusters, func(a, b *Cluster) int { return strings.Compare(a.spec.Name, b.spec.Name) })
	var inventory, known strings.Builder
	inventory.WriteString("apiVersion: muster/v1\nkind: Fleet\nclusters:\n")
	for _, c := range f.clusters {
		fmt.Fprintf(&inventory, "  - name: %s\n    labels: {env: practice}\n    hosts:\n", c.spec.Name)
		for i, h := range c.Hosts {
			fmt.Fprintf(&inventory, "      - {ssh: {address: 127.0.0.1, port: %d}, privateAddress: %s, labels: {rack: %c}}\n",
				h.port, h.Address, 'a'+i%3)
			known.WriteString(knownhosts.Line([]string{h.ID()}, f.hostKey.PublicKey()) + "\n")
		}
	}
	return errors.Join(
		os.WriteFile(f.Inventory(), []byte(inventory.String()), 0o600),
		os.WriteFile(f.KnownHosts(), []byte(known.String()), 0o600))
}

// pause reports whether it waited the whole time.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// eventually calls try until it succeeds, for a minute at most.
func (f *Fleet) eventually(try func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(f.ctx, time.Minute)
	defer cancel()
	for {
		attempt, done := context.WithTimeout(ctx, 3*time.Second)
		err := try(attempt)
		if done(); err == nil || !pause(ctx, 50*time.Millisecond) {
			return err
		}
	}
}
