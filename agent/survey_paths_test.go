package agent

import (
	"context"
	"testing"

	"muster/cluster"
	"muster/internal/op"
	"muster/plays"
)

// A refusingReader sees the third member refuse its peers, and take its own connection.
type refusingReader struct {
	hostReader
	own string
	// restarted is set if each later probe finds another process.
	restarted, tried bool
}

func (r *refusingReader) Probe(ctx context.Context, needs op.Needs) (cluster.Host, cluster.Listing) {
	h, listing := r.hostReader.Probe(ctx, needs)
	h.Vitals.Paths, h.Vitals.Process = nil, cluster.EtcdProcess{Start: "first", AgeSeconds: 3600}
	if r.restarted && r.tried {
		h.Vitals.Process = cluster.EtcdProcess{Start: "second"}
	}
	return h, listing
}

func (r *refusingReader) Paths(ctx context.Context, h cluster.Host, urls []string) []cluster.PeerPath {
	r.tried = true
	paths := r.hostReader.Paths(ctx, h, urls)
	for i, path := range paths {
		if path.URL == peerURL("192.0.2.3")[0] && path.URL != r.own {
			paths[i].State = cluster.PathRefused
		}
	}
	return paths
}

func TestAnEtcdThatRestartsBetweenTwoTriesHasNoBrokenPath(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		inMemory(t, 3, func(t *testing.T, w *simulation) {
			s := agentIn("ops", w.world).newSurvey(fleetOf(w.world).Clusters[0], keepOpen)
			for i, reader := range s.readers {
				s.readers[i] = &refusingReader{hostReader: reader, own: peerURL(w.machines[i].address)[0], restarted: restarted}
			}
			obs := s.observe(t.Context(), op.Needs{Paths: true, Rejections: true})
			if found := (plays.Criteria{}).Diagnose(&obs).Findings; (len(found) == 0) != restarted {
				t.Errorf("restarted is %v, and the findings are %+v", restarted, found)
			}
		})
	}
}
