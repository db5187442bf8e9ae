package probe

import (
	"strings"
	"testing"
	"time"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script/scripttest"
)

func hostAfter(frames ...string) cluster.Host {
	h := cluster.Host{
		Boot: cluster.Boot{ID: "new"}, Service: cluster.Service{Start: "s", AgeSeconds: 60},
		Vitals: cluster.Vitals{Time: time.Date(2027, 1, 1, 3, 1, 0, 0, time.UTC)},
	}
	readAPI(&h, scripttest.Parse(scripttest.Frames(frames...), ""))
	return h
}

func TestAFailingCheckOfReadinessIsNamed(t *testing.T) {
	v := hostAfter("api-ready!1", "[+]ping ok\n[-]informer-sync failed: reason withheld\nreadyz check failed").Vitals
	if v.API != cluster.NotReady || strings.Join(v.Serving.Failing, " ") != "informer-sync" {
		t.Errorf("got %+v", v)
	}
}

func TestWithoutKubectlOnlyTheWordOfCurlClosesTheGap(t *testing.T) {
	for said, isGap := range map[string]bool{"ok": false, "": true} {
		if v := hostAfter("api-ready!127", said).Vitals; v.API != cluster.ReadinessUnknown || (v.Serving.Unknown != "") != isGap {
			t.Errorf("%q gives %+v", said, v)
		}
	}
}

func TestAPolicyThatDeniesAConfigMapIsNoFaultAndADeadWebhookIs(t *testing.T) {
	status := func(message string) string { return `{"kind":"Status","message":"` + message + `"}` }
	const stored, denied, dead = `{"kind":"Lease"}`, "admission webhook w denied the request", "failed calling webhook w"
	for _, c := range []struct {
		lease, configMap, rejection string
		unknown                     bool
	}{
		{lease: "Warning: old\n" + stored, configMap: stored},
		{lease: stored, configMap: status(denied)},
		{lease: stored, configMap: status(dead), rejection: dead},
		{lease: status(denied), configMap: stored, rejection: denied},
		{lease: "Error from server (InternalError): " + dead, rejection: dead},
		{lease: status("leases is forbidden"), configMap: stored, unknown: true},
	} {
		v := hostAfter("api-ready", "ok", "dry-run", c.lease+etcd.Between+c.configMap).Vitals
		if !strings.HasSuffix(v.Serving.Rejection, c.rejection) || (v.Serving.Rejection == "") != (c.rejection == "") ||
			(v.Serving.Unknown != "") != c.unknown {
			t.Errorf("%+v gives %q and %q", c, v.Serving.Rejection, v.Serving.Unknown)
		}
	}
}

// A Node stays Ready for most of a minute after its kubelet has gone.
func TestANodeIsCurrentOnlyOnceItsKubeletHasReportedFromThisStart(t *testing.T) {
	for _, c := range []struct {
		boot, renewed string
		current       bool
	}{{"new", "03:00:30", true}, {"old", "03:00:30", false}, {"new", "02:59:50", false}} {
		node := `{"status":{"conditions":[{"type":"Ready","status":"True"}],"nodeInfo":{"bootID":"` + c.boot + `"}}}`
		lease := `{"spec":{"renewTime":"2027-01-01T` + c.renewed + `.000000Z"}}`
		if got := hostAfter("api-ready", "ok", "node", node+etcd.Between+lease).Vitals.Node; !got.Ready || got.Current != c.current {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}
