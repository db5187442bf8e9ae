package k0s

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"muster/hostops/internal/backup"
	"muster/hostops/internal/change"
	"muster/hostops/internal/delivery"
	"muster/internal/op"
)

// filesFromPeer works out what a joining host is to be given. It fails if the host could not start even with that.
// Its member would then vote while k0s exits again and again, and that may cost the quorum.
func filesFromPeer(ctx context.Context, h *change.Host, o op.PeerFiles) (*delivery.Set, error) {
	peer, err := h.Peer(o.From)
	if err != nil {
		return nil, err
	}
	peers, _, errPeer := fetchInstallation(ctx, peer.Session, o.From, false)
	own, err := installationToJoinWith(ctx, h, peers, errPeer)
	if err != nil {
		return nil, err
	}
	set := &delivery.Set{}
	named := own.named(o.DataDir)
	if errPeer != nil && len(named) == 0 {
		// The peer has no service if k0s was started there by hand. It can still sponsor a host that needs none of its files.
		return set, nil
	} else if errPeer != nil {
		return nil, errPeer
	}
	model, err := peers.named(o.FromDataDir).Read(ctx, peer.Session, backup.ReadOptions{})
	if err == nil {
		named, err = named.Read(ctx, h.Session, backup.ReadOptions{Give: func(n *backup.Named) *backup.File {
			if n.Found != nil {
				return nil
			}
			return model.ForHostAt(o.PeerAddress, n)
		}})
	}
	if err != nil {
		return nil, err
	}
	if faults := faultsAgainstPeer(model, named, o); len(faults) > 0 {
		return nil, errors.New(strings.Join(faults, "; "))
	}
	for _, n := range named {
		if n.Given != nil {
			set.AddFile(n.Path, n.Given)
		}
	}
	if o.Manifests {
		err = addMissingStacks(ctx, set, h, peer, o)
	}
	return set, err
}

// installationToJoinWith is the host's own or, if it has no service yet, the peer's.
func installationToJoinWith(ctx context.Context, h *change.Host, peers installation, errPeer error) (installation, error) {
	found, err := askInstallation(ctx, h.Session)
	if err != nil {
		return installation{}, err
	}
	if !found.Has("unit") {
		return peers, errPeer
	}
	return readInstallation(found)
}

// faultsAgainstPeer lists the files that the joining host lacks, and those that must be equal to the peer's and are not.
func faultsAgainstPeer(model, named backup.NamedFiles, o op.PeerFiles) (faults []string) {
	if keys := model.First((*backup.Named).HoldsKeys); keys != nil && named.First((*backup.Named).HoldsKeys) == nil {
		faults = append(faults, fmt.Sprintf("%s encrypts with %s, and this host's configuration names no such file", o.From, keys))
	}
	for _, n := range named {
		switch peers := model.For(n); {
		case n.IsLacking():
			faults = append(faults, fmt.Sprintf("it lacks %s, and %s has none that would do here", n, o.From))
		case n.Found == nil || peers == nil || sameContent(n.Found, peers):
		case n.HoldsKeys() || o.AllEqual && !n.Own:
			faults = append(faults, fmt.Sprintf("its %s differs from that of %s; move it away, and muster copies that one", n, o.From))
		}
	}
	return faults
}

// sameContent takes two YAML files with the same values for equal, whatever their comments, order and line ends.
func sameContent(a, b *backup.File) bool {
	values := func(file *backup.File) (mapping map[string]any) {
		if yaml.Unmarshal(file.Data, &mapping) != nil || bytes.Contains(bytes.TrimSpace(file.Data), []byte("\n---")) {
			return nil
		}
		return mapping
	}
	return bytes.Equal(a.Data, b.Data) || len(values(a)) > 0 && reflect.DeepEqual(values(a), values(b))
}

func addMissingStacks(ctx context.Context, set *delivery.Set, h, peer *change.Host, o op.PeerFiles) error {
	peers, errPeer := fetchManifests(ctx, peer.Session, o.FromDataDir)
	own, err := fetchManifests(ctx, h.Session, o.DataDir)
	present := stacksOf(own)
	for name, stack := range stacksOf(peers) {
		if present[name] == nil {
			set.AddFolder(path.Join(o.DataDir, backup.ManifestsFolder, name), stack)
		}
	}
	return errors.Join(errPeer, err)
}
