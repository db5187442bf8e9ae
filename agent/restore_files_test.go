package agent

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/internal/lab"
	"muster/internal/plan"
)

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

// hasFile takes an empty text for a file that is not there.
func (b *testbed) hasFile(h *lab.Host, file, want string) {
	b.t.Helper()
	if got, _ := os.ReadFile(h.Path(file)); string(got) != want {
		b.t.Errorf("%s on %s has %q, want %q", file, h.Hostname(), got, want)
	}
}

// edited copies an archive without a file or a folder, and with pairs of name and content added.
func (b *testbed) edited(archive, without string, pairs ...string) string {
	b.t.Helper()
	from, err := os.Open(archive)
	b.must(err)
	defer from.Close()
	unzipped, errUnzip := gzip.NewReader(from)
	to, err := os.Create(filepath.Join(b.t.TempDir(), "edited.tar.gz"))
	b.must(errUnzip, err)
	zip := gzip.NewWriter(to)
	reader, writer := tar.NewReader(unzipped), tar.NewWriter(zip)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		if !strings.HasPrefix(header.Name+"/", without+"/") {
			b.must(writer.WriteHeader(header))
			_, err := io.Copy(writer, reader)
			b.must(err)
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		b.must(writer.WriteHeader(&tar.Header{Name: pair[0], Mode: 0o644, Size: int64(len(pair[1]))}), writing(pair[1])(writer))
	}
	b.must(writer.Close(), zip.Close(), to.Close())
	return to.Name()
}

func (b *testbed) restoreOf(file string) plan.Request {
	snapshot := inspect(b.t, file, "")
	// The practice fleet has a newer etcd than the k0s that it stands in for.
	snapshot.EtcdVersion = "3.6.0"
	return plan.Request{Play: plan.Restore, AllowDataLoss: true, Snapshot: snapshot}
}

const (
	shop       = "/var/lib/k0s/manifests/shop/"
	webhook    = "/etc/k0s/webhook.conf"
	webhookKey = "/etc/k0s/keys/webhook.key"
)

// configureWebhook gives the host a setting that names a file, which names another.
func (b *testbed) configureWebhook(h *lab.Host) {
	b.must(h.WriteFile("/etc/k0s/k0s.yaml", "spec:\n  storage: {type: etcd, etcd: {peerAddress: "+h.Address+"}}\n"+
		"  api: {extraArgs: {audit-webhook-config-file: "+webhook+"}}\n"),
		h.WriteFile(webhook, "users: [{user: {client-key: keys/webhook.key}}]"), h.WriteFile(webhookKey, lab.Secret))
}

func TestARestoreGivesEveryHostTheArchivesFilesAndKeepsTheOldOnes(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2")...)
	for _, h := range c.Hosts {
		b.configureWebhook(h)
		b.must(h.WriteFile(shop+"orders.yaml", "then"))
	}
	// Only the leader, which no backup is taken from, has this one.
	b.must(c.Hosts[1].Lead(), c.Hosts[1].WriteFile("/var/lib/k0s/manifests/lone/a.yaml", "lone"))
	file := b.edited(b.backUp(BackupOptions{To: newPlace(t)}).File, "", "images/bundle.tar", "layers")
	for _, h := range c.Hosts {
		b.must(h.Configure("etcd"), os.Remove(h.Path(webhookKey)), h.WriteFile(shop+"orders.yaml", "now"),
			h.WriteFile("/var/lib/k0s/manifests/later/a.yaml", "later"))
	}
	p := b.planRebuild(b.restoreOf(file))
	for _, line := range []string{
		"~ shop/orders.yaml", "- later/a.yaml", "+ webhook.key", "+ bundle.tar", "+ spec.api.extraArgs.audit-webhook",
	} {
		if !strings.Contains(asJSON(p), line) || strings.Contains(asJSON(p), lab.Secret) {
			t.Errorf("want %q and no secret in %s", line, asJSON(p))
		}
	}
	b.applies(p, plan.Applied)
	for _, h := range c.Hosts {
		b.hasFile(h, shop+"orders.yaml", "then")
		b.hasFile(h, "/var/lib/k0s/manifests/lone/a.yaml", "lone")
		b.hasFile(h, "/var/lib/k0s/manifests/later/a.yaml", "")
		b.hasFile(h, "/var/lib/k0s/images/bundle.tar", "layers")
		b.hasFile(h, webhookKey, lab.Secret)
		if kept, _ := filepath.Glob(h.Path("/var/lib/k0s/files.muster-*" + shop + "orders.yaml")); len(kept) != 1 {
			t.Errorf("%s has kept %v", h.Hostname(), kept)
		}
	}
	b.applies(p, plan.Unchanged)

	b.applies(b.plan(2, plan.Request{Play: plan.Cleanup, OlderThan: new(time.Duration(0))}), plan.Applied)
	for _, h := range b.observe().Clusters[0].Hosts {
		if len(h.Leftovers) > 0 || h.Unfinished != nil {
			t.Errorf("%s still has %v and %v", h.ID, h.Leftovers, h.Unfinished)
		}
	}
}

// withoutLaterParts turns a plan into one that a release without restore-files has stored.
func withoutLaterParts(p *Plan) *Plan {
	c := &p.Clusters[0]
	c.Steps = slices.DeleteFunc(c.Steps, func(step plan.Step) bool { return step.Action == "restore-files" })
	for i := range c.Steps {
		step := &c.Steps[i]
		step.Keys = cluster.Keys{}
		step.Path = strings.Replace(step.Path, "/var/lib/k0s/etcd/muster-snapshots", "/var/lib/muster/snapshots", 1)
		if step.Rebuild != nil {
			step.Rebuild.RestoresFiles = false
		}
	}
	return p
}

func TestAPlanThatRestoresNoFilesUsesTheHostsOwnOrIsRefusedBeforeAnythingStops(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1")...)
	h := c.Hosts[0]
	b.configureWebhook(h)
	p := withoutLaterParts(b.planRebuild(b.restoreOf(b.backUp(BackupOptions{To: newPlace(t)}).File)))
	b.must(os.Remove(h.Path(webhook)))
	if b.refuses(p, plan.RefusedNextStart); len(c.Changes()) > 1 || !h.Running() {
		t.Errorf("after %v", c.Changes())
	}
	b.must(h.WriteFile(webhook, "the host's own"))
	b.applies(p, plan.Applied)
	b.hasFile(h, webhook, "the host's own")
	if left := b.observe().Clusters[0].Hosts[0].Leftovers; len(left) != 2 || !strings.HasPrefix(left[1].Path, "/var/lib/muster/snapshots/") {
		t.Errorf("the leftovers are %v", left)
	}
}

func TestRecoverGivesAWipedHostItsFilesAndAnAuditShowsARunThatWasCutOff(t *testing.T) {
	b, c := newCluster(t, lab.Named("node-1", "node-2")...)
	wiped := c.Hosts[1]
	for _, h := range c.Hosts {
		b.configureWebhook(h)
	}
	b.must(c.Hosts[0].WriteFile(shop+"orders.yaml", "kept"))
	wiped.Stop()
	b.must(os.RemoveAll(wiped.Path("/var/lib/k0s")), os.Remove(wiped.Path(webhook)), os.Remove(wiped.Path(webhookKey)))
	p := b.planRebuild(recoverAll)
	b.must(wiped.WriteFile("/etc/k0s/k0s.yaml", "spec: {api: {extraArgs: {audit-policy-file: /etc/k0s/nobody-has.yaml}}}"))
	if result := b.applies(p, plan.Stopped); !strings.Contains(result.Refusals[0].Message, "it lacks /etc/k0s/nobody-has.yaml") {
		t.Fatal(asJSON(result))
	}
	findings := NewAudit(b.observe(), AuditOptions{}).Clusters[0].Findings
	if f := findings[0]; f.Code != "run-unfinished" || !strings.Contains(f.Command, "add-member") {
		t.Errorf("the findings are %s", asJSON(findings))
	}
	b.configureWebhook(wiped)
	b.must(os.Remove(wiped.Path(webhook)), os.Remove(wiped.Path(webhookKey)))
	b.applies(p, plan.Applied)
	b.hasFile(wiped, webhookKey, lab.Secret)
	b.hasFile(wiped, shop+"orders.yaml", "kept")
}
