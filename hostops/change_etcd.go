package hostops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"muster/cluster"
)

const etcdChangeLimit = 15 * time.Second

// Leave removes the member at a peer address with `k0s etcd leave`.
func (c *Changer) Leave(ctx context.Context, host cluster.Host, peerAddress string) error {
	// Without an address, k0s removes the member that it runs on.
	if peerAddress == "" {
		return errors.New("refusing to run `k0s etcd leave` without a peer address")
	}
	found, err := c.change(ctx, host, etcdChangeLimit, inputs{"peer": peerAddress},
		`change() { ask leave within "$limit" "$binary" etcd leave --peer-address "${peer:?}" --data-dir "$data_dir"; }`)
	return result(found, err, "leave")
}

// RemoveMember removes a member by its ID through the host's etcd.
func (c *Changer) RemoveMember(ctx context.Context, host cluster.Host, id cluster.MemberID) error {
	return c.callEtcd(ctx, host, "/v3/cluster/member/remove", fmt.Sprintf(`{"ID":"%d"}`, uint64(id)),
		func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := pb.NewClusterClient(conn).MemberRemove(ctx, &pb.MemberRemoveRequest{ID: uint64(id)})
			return err
		})
}

// MoveLeader has the host's member, which must lead, hand over to another.
func (c *Changer) MoveLeader(ctx context.Context, host cluster.Host, to cluster.MemberID) error {
	return c.callEtcd(ctx, host, "/v3/maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":"%d"}`, uint64(to)),
		func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := pb.NewMaintenanceClient(conn).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: uint64(to)})
			return err
		})
}

// callEtcd makes one call, by curl on the host or else through a forward. The
// latter uses the bare connection, which never retries.
func (c *Changer) callEtcd(ctx context.Context, host cluster.Host, path, body string, rpc func(context.Context, *grpc.ClientConn) error) error {
	if host.Etcd.Access == cluster.AccessCurl {
		found, err := c.change(ctx, host, etcdChangeLimit, inputs{"path": path, "body": body},
			`change() { ask call etcd_call "$limit" "$path" -d "$body"; }`)
		if err := result(found, err, "call"); err != nil {
			return err
		}
		var reply gatewayReply
		if json.Unmarshal(found["call"].stdout, &reply) != nil || reply.Message != "" {
			return etcdError(lastLine(found["call"].stdout))
		}
		return nil
	}
	found, err := c.change(ctx, host, etcdChangeLimit, nil, "change() { "+credentialsScript+"; }")
	if err != nil {
		return err
	}
	// The lock has just been renewed, and must outlast the call.
	ctx, cancel := context.WithTimeout(ctx, min(etcdChangeLimit, c.lock.claim.Lapse))
	defer cancel()
	client, err := c.etcdClient(ctx, host.Etcd.Endpoint, found)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := rpc(ctx, client.ActiveConnection()); err != nil {
		return etcdError(printable(err.Error()))
	}
	return nil
}
