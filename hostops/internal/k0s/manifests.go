package k0s

import (
	"context"
	"encoding/json"
	"path"
	"strconv"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/backup"
	"muster/hostops/internal/script"
	"muster/internal/op"
)

// Manifests are those of one controller. k0s applies those of whichever controller leads, and copies none to the others.
type Manifests struct {
	files backup.Files
	leads bool
}

// leaderLease is held by the controller that applies the manifests.
const leaderLease = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/k0s-endpoint-reconciler"

// ReadManifests reads those of a controller that runs.
func ReadManifests(ctx context.Context, session *script.Session, h *cluster.Host) (Manifests, error) {
	files, err := fetchManifests(ctx, session, h.K0s.DataDir)
	if err != nil || len(h.Etcd.Members) == 1 || h.K0s.Kine.File != "" {
		return Manifests{files: files}, err
	}
	// The status holds secrets, so nothing of this answer is quoted. If either command fails, no controller is known to lead.
	found, _ := session.Read(ctx, script.Job{
		Inputs: script.Inputs{"limit": strconv.Itoa(session.Dialer.CommandSeconds())},
		Commands: script.Commands{
			"run_status": {h.K0s.Binary, "status", "-o", "json"}, "run_get": op.K0sOn(h).Argv("kubectl", "get", "--raw", leaderLease),
		},
		Privileged: "ask status run_status && ask lease run_get",
	})
	var status struct{ K0sVars struct{ InvocationID string } }
	var lease struct {
		Spec struct {
			Holder string `json:"holderIdentity"`
		} `json:"spec"`
	}
	_ = json.Unmarshal(found["status"].Stdout, &status)
	_ = json.Unmarshal(found["lease"].Stdout, &lease)
	return Manifests{files, lease.Spec.Holder != "" && lease.Spec.Holder == status.K0sVars.InvocationID}, nil
}

func fetchManifests(ctx context.Context, session *script.Session, dataDir string) (backup.Files, error) {
	folder := path.Join(dataDir, backup.ManifestsFolder)
	files, err := backup.Fetch(ctx, session, backup.Selection{Folders: []string{folder}})
	return files.Below(folder), err
}

// inForce gathers the manifests that a restore is to put on every host. k0s would delete the objects of any file that is left out.
//
//	The leader has the stack.                          It is taken as the leader has it.
//	Only others have it, or no leader is known.        Every file is taken that any of them has, from the first that has it.
func inForce(all []Manifests) backup.Files {
	merged := backup.Files{}
	var leaders map[string]backup.Files
	for _, m := range all {
		if m.leads {
			leaders = stacksOf(m.files)
		}
	}
	for _, m := range all {
		for name, file := range m.files {
			stack, _, _ := strings.Cut(name, "/")
			if merged[name] == nil && (m.leads || leaders[stack] == nil) {
				merged[name] = file
			}
		}
	}
	return merged
}

// stacksOf sorts manifests by their folder, which k0s applies and prunes as one stack.
func stacksOf(manifests backup.Files) map[string]backup.Files {
	stacks := map[string]backup.Files{}
	for file := range manifests {
		if name, _, inFolder := strings.Cut(file, "/"); inFolder && stacks[name] == nil {
			stacks[name] = manifests.Below(name)
		}
	}
	return stacks
}
