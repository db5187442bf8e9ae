package lab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/lease"
)

func (h *Host) objectName() string { return strings.ToLower(h.Hostname()) }

// NeverWritten leaves the host's object as a create whose status update was lost.
func (h *Host) NeverWritten() error {
	return h.cluster.EditObject(h.objectName(), func(o *Object) { o.Status = Status{} })
}

// Stale has the host's object say that it is not joined.
func (h *Host) Stale() error {
	return h.cluster.EditObject(h.objectName(), func(o *Object) { o.Status.SetJoined(false) })
}

// AskToLeave sets spec.leave, and waits until the object says that the member
// has left. With upper case in its name, and before the fix, it has not.
func (h *Host) AskToLeave() error {
	if err := h.cluster.EditObject(h.objectName(), func(o *Object) { o.Spec.Leave = true }); err != nil {
		return err
	}
	return h.cluster.eventually(func(ctx context.Context, via *Host) error {
		o, err := via.get(ctx, membersPath+"/"+h.objectName())
		if err == nil && o.Status.Joined() {
			return errors.New("still joined")
		}
		return err
	})
}

// DeleteObject deletes the host's EtcdMember object.
func (h *Host) DeleteObject() error {
	return h.cluster.eventually(func(ctx context.Context, via *Host) error {
		key := membersPath + "/" + h.objectName()
		o, err := via.get(ctx, key)
		if err != nil {
			return err
		}
		return via.erase(ctx, key, o.Metadata.ResourceVersion)
	})
}

// Expel removes the host's member behind k0s's back, and waits for its etcd to exit.
func (h *Host) Expel() error {
	return h.cluster.eventually(func(ctx context.Context, via *Host) error {
		members, err := via.members(ctx)
		switch {
		case err != nil:
			return err
		case via != h && slices.ContainsFunc(members, func(m Member) bool { return m.Host == h }):
			return errors.Join(via.removeMember(ctx, h.link.id.Load()), errors.New("not yet seen to be gone"))
		case h.etcd() != nil:
			return errors.New("its etcd still runs")
		}
		return nil
	})
}

// Wipe stops k0s and deletes its data. Started again, a first controller
// founds a cluster of its own.
func (h *Host) Wipe() {
	h.Stop()
	h.remove(h.spec.DataDir)
}

// Reset is `k0s reset`, which does not leave etcd.
func (h *Host) Reset() {
	h.Wipe()
	h.remove(systemdUnit, openRCUnit, h.bootLink(), "/run/k0s", "/etc/k0s")
}

// Partition cuts the host off from its peers, or joins it again. SSH still works.
func (h *Host) Partition(cut bool) { h.link.setCut(cut) }

const (
	firewalled = "/.firewalled"
	joinFails  = "/.join-fails"
)

// Firewall drops new connections to the host's ports. Those that are open stay so.
func (h *Host) Firewall() error { return h.WriteFile(firewalled, "") }

// FailNextJoin has the host's next join add its member, and get no further.
func (h *Host) FailNextJoin() error { return h.WriteFile(joinFails, "") }

// AddMember adds a member whose host is not in the inventory and has not
// started. Call Join on the result to start it.
func (c *Cluster) AddMember(hostname string, learner bool) (*Host, error) {
	h, err := c.newHost(HostSpec{Hostname: hostname})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.strays = append(c.strays, h)
	c.mu.Unlock()
	return h, h.Enrol(learner)
}

// Enrol adds a member at the host's address, as the first half of a join does.
func (h *Host) Enrol(learner bool) error {
	m := h.newMember(learner)
	return h.cluster.eventually(func(ctx context.Context, via *Host) error { return via.addMember(ctx, m) })
}

func (h *Host) newMember(learner bool) *membership.Member {
	m := membership.NewMember("", []url.URL{{Scheme: "http", Host: h.peer.Addr().String()}},
		"", new(time.Now().Add(time.Duration(h.starts)*time.Hour)))
	m.IsLearner = learner
	h.link.id.Store(uint64(m.ID))
	return m
}

func (h *Host) addMember(ctx context.Context, m *membership.Member) error {
	return h.use(func(e *embed.Etcd) error {
		if _, err := e.Server.AddMember(ctx, *m); !errors.Is(err, membership.ErrIDExists) {
			return err
		}
		return nil
	})
}

// Join installs and starts k0s on an enrolled host. A learner is never promoted.
func (h *Host) Join() error {
	members, err := h.cluster.Members()
	if err != nil {
		return err
	}
	var peers []*Host
	for _, m := range members {
		peers = append(peers, m.Host)
	}
	sponsor := peers[slices.IndexFunc(peers, (*Host).Voting)]
	if err := errors.Join(h.install(true), h.trust(sponsor.authority())); err != nil {
		return err
	}
	h.startWith(bootstrap{peers: peerList(peers), joining: true})
	return h.cluster.eventually(func(ctx context.Context, via *Host) error {
		members, err := via.members(ctx)
		if err == nil && !slices.ContainsFunc(members, func(m Member) bool { return m.Host == h && m.Name != "" }) {
			return fmt.Errorf("%s has not started: %s", h.Hostname(), h.readFile(logFile))
		}
		return err
	})
}

// Lead makes the host's member the leader.
func (h *Host) Lead() error {
	return h.cluster.eventually(func(ctx context.Context, via *Host) error {
		return via.use(func(e *embed.Etcd) error {
			if own := h.link.id.Load(); e.Server.Lead() != own {
				return e.Server.MoveLeader(ctx, e.Server.Lead(), own)
			}
			return nil
		})
	})
}

// Diverge writes a key into the host's own database, past raft.
func (h *Host) Diverge() error {
	return h.use(func(e *embed.Etcd) error {
		e.Server.KV().Put([]byte("diverged"), nil, lease.NoLease)
		return nil
	})
}

// FillDatabase writes one key again and again, until etcd has raised NOSPACE.
func (h *Host) FillDatabase() error {
	return h.cluster.eventually(func(ctx context.Context, _ *Host) error {
		return h.use(func(e *embed.Etcd) error {
			for len(e.Server.Alarms()) == 0 {
				if _, err := e.Server.Put(ctx, &pb.PutRequest{Key: []byte("filler"), Value: make([]byte, 1<<20)}); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// WhileReading calls do with a read open on the host's database, as a slow list of the API server would have.
func (h *Host) WhileReading(do func()) error {
	return h.use(func(e *embed.Etcd) error {
		read := e.Server.Backend().ConcurrentReadTx()
		defer read.RUnlock()
		do()
		return nil
	})
}

// RaiseAlarm raises NOSPACE, with the database as small as it is.
func (h *Host) RaiseAlarm() error {
	return h.cluster.eventually(func(ctx context.Context, _ *Host) error {
		return h.use(func(e *embed.Etcd) error {
			alarm := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: h.link.id.Load(), Alarm: pb.AlarmType_NOSPACE}
			_, err := e.Server.Alarm(ctx, alarm)
			return err
		})
	})
}
