package lab

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
)

// The API paths that the stand-in serves. The objects are in etcd, so that they need quorum just as real ones do.
const (
	membersPath      = "/apis/etcd.k0sproject.io/v1beta1/etcdmembers"
	controlNodesPath = "/apis/autopilot.k0sproject.io/v1beta2/controlnodes"
	tokensPath       = "/api/v1/namespaces/kube-system/secrets"
	leasesPath       = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
)

// keyOf gives a path the key that Kubernetes would, where muster knows that.
func keyOf(path string) []byte {
	return []byte(strings.NewReplacer(
		membersPath, "/registry/etcd.k0sproject.io/etcdmembers",
		controlNodesPath, "/registry/autopilot.k0sproject.io/controlnodes",
		leasesPath, "/registry/leases/kube-node-lease",
	).Replace(path))
}

// Object is an EtcdMember, a ControlNode or a Lease.
type Object struct {
	Metadata struct {
		Name            string `json:"name"`
		UID             string `json:"uid"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Leave bool `json:"leave,omitempty"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Status is an EtcdMember's.
type Status struct {
	Conditions      []condition `json:"conditions"`
	MemberID        string      `json:"memberID"`
	PeerAddress     string      `json:"peerAddress"`
	ReconcileStatus string      `json:"reconcileStatus,omitempty"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// SetJoined sets the Joined condition.
func (s *Status) SetJoined(joined bool) {
	s.Conditions = []condition{{"Joined", map[bool]string{true: "True", false: "False"}[joined]}}
}

// Joined reports whether the Joined condition is true.
func (s *Status) Joined() bool { return slices.Contains(s.Conditions, condition{"Joined", "True"}) }

var (
	errNotFound = errors.New("not found")
	errConflict = errors.New("the object has been modified")
)

// list gives the objects from key up to, and not including, end.
func (h *Host) list(ctx context.Context, key, end string) (objects []Object, err error) {
	objects = []Object{}
	err = h.use(func(e *embed.Etcd) error {
		reply, err := e.Server.Range(ctx, &pb.RangeRequest{Key: keyOf(key), RangeEnd: keyOf(end)})
		for _, kv := range reply.GetKvs() {
			var o Object
			err = errors.Join(err, json.Unmarshal(kv.GetValue(), &o))
			o.Metadata.ResourceVersion = strconv.FormatInt(kv.GetModRevision(), 10)
			objects = append(objects, o)
		}
		return err
	})
	return objects, err
}

func (h *Host) collection(ctx context.Context, path string) ([]Object, error) {
	return h.list(ctx, path+"/", path+"0")
}

func (h *Host) get(ctx context.Context, key string) (Object, error) {
	objects, err := h.list(ctx, key, key+"\x00")
	if err == nil && len(objects) == 0 {
		err = errNotFound
	}
	if err != nil {
		return Object{}, err
	}
	return objects[0], nil
}

// swap makes one change to a key, if that is still at the given version.
func (h *Host) swap(ctx context.Context, key, version string, change *pb.RequestOp) error {
	revision, _ := strconv.ParseInt(version, 10, 64)
	return h.use(func(e *embed.Etcd) error {
		reply, err := e.Server.Txn(ctx, &pb.TxnRequest{
			Compare: []*pb.Compare{{Key: keyOf(key), Target: pb.Compare_MOD, TargetUnion: &pb.Compare_ModRevision{ModRevision: revision}}},
			Success: []*pb.RequestOp{change},
		})
		if err == nil && !reply.GetSucceeded() {
			return errConflict
		}
		return err
	})
}

func (h *Host) put(ctx context.Context, path string, o Object) error {
	key := path + "/" + o.Metadata.Name
	value, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return h.swap(ctx, key, o.Metadata.ResourceVersion,
		&pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: keyOf(key), Value: value}}})
}

func (h *Host) erase(ctx context.Context, key, version string) error {
	return h.swap(ctx, key, version,
		&pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: keyOf(key)}}})
}

// edit changes an object, and makes it first if need be.
func (h *Host) edit(ctx context.Context, path, name string, change func(*Object)) error {
	o, err := h.get(ctx, path+"/"+name)
	if errors.Is(err, errNotFound) {
		o.Metadata.Name, o.Metadata.UID = name, strings.ToLower(rand.Text())
	} else if err != nil {
		return err
	}
	change(&o)
	return h.put(ctx, path, o)
}

func (h *Host) writeOwnObjects(ctx context.Context, name string) error {
	name = strings.ToLower(name)
	return errors.Join(
		h.edit(ctx, leasesPath, "k0s-ctrl-"+name, func(*Object) {}),
		h.edit(ctx, controlNodesPath, name, func(*Object) {}),
		h.edit(ctx, membersPath, name, func(o *Object) {
			o.Spec.Leave, o.Status.MemberID, o.Status.PeerAddress = false, h.MemberID(), h.Address
			o.Status.SetJoined(true)
		}))
}

// reconcile is k0s's EtcdMember reconciler. What fails is tried at the next round.
func (c *Cluster) reconcile() {
	for pause(c.fleet.ctx, time.Duration(c.spec.Slowdown)*200*time.Millisecond) {
		ctx, done := context.WithTimeout(c.fleet.ctx, 2*time.Second)
		_ = c.throughQuorum(ctx, func(ctx context.Context, h *Host) error {
			objects, err := h.collection(ctx, membersPath)
			members, errMembers := h.members(ctx)
			if err = errors.Join(err, errMembers); err != nil {
				return err
			}
			for _, o := range objects {
				err = errors.Join(err, h.reconcileOne(ctx, o, members))
			}
			return err
		})
		done()
	}
}

// reconcileOne has the bug: before the fix, a member whose name has upper case
// is not found under the object's name, and so is taken to have left.
func (h *Host) reconcileOne(ctx context.Context, o Object, members []Member) error {
	byID := h.cluster.spec.Version == ByID
	present := slices.ContainsFunc(members, func(m Member) bool {
		return byID && m.ID == o.Status.MemberID || !byID && m.Name == o.Metadata.Name
	})
	// An object with no status has no ID.
	id, _ := strconv.ParseUint(o.Status.MemberID, 16, 64)
	switch {
	case id == 0:
	case present && o.Spec.Leave:
		return h.removeMember(ctx, id)
	case !present && (byID || o.Spec.Leave) && o.Status.Joined():
		o.Status.SetJoined(false)
		o.Status.ReconcileStatus = "Success"
		return h.put(ctx, membersPath, o)
	}
	return nil
}

// Objects lists the EtcdMember objects.
func (c *Cluster) Objects() (objects []Object, err error) {
	err = c.eventually(func(ctx context.Context, h *Host) (err error) {
		objects, err = h.collection(ctx, membersPath)
		return err
	})
	return objects, err
}

// EditObject changes an EtcdMember object, and makes it first if need be.
func (c *Cluster) EditObject(name string, change func(*Object)) error {
	return c.eventually(func(ctx context.Context, h *Host) error { return h.edit(ctx, membersPath, name, change) })
}
