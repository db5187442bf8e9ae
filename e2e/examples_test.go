package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"muster/internal/testbed"
)

func example(tb testing.TB, name string) string {
	tb.Helper()
	path, err := filepath.Abs(filepath.Join("..", name))
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

func TestTheExampleManifestsAreAcceptedByARealAPIServer(t *testing.T) {
	t.Parallel()
	a := newAPI(newSite(t))
	a.kubectl("label namespace default pod-security.kubernetes.io/warn=restricted")
	a.kubectl("apply --validate=strict --warnings-as-errors -f " + example(t, "examples/kubernetes"))
	a.kubectl("create job --from cronjob/muster-audit once")
	a.expect("get job once -o 'jsonpath={.spec.completionMode}'", "Indexed")
}

func TestTheExampleAlertsFireAndTheMetricsPassPromtool(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Write("alerts_test.yaml", `rule_files: [`+example(t, "examples/watch/alerts.yaml")+`]
tests:
  - input_series:
      - {series: 'muster_findings{cluster="a", code="no-quorum", severity="critical", ignored="false"}', values: 1x20}
      - {series: 'muster_findings{cluster="b", code="no-quorum", severity="critical", ignored="true"}', values: 1x20}
      - {series: 'muster_backup_age_seconds{cluster="a"}', values: 90000x20}
      - {series: 'muster_backup_age_seconds{cluster="b"}', values: 94000x20}
      - {series: 'muster_backup_age_seconds{cluster="c"}', values: "`+strings.Repeat("+Inf ", 20)+`"}
    interval: 1m
    alert_rule_test:
      - alertname: ClusterHasNoRecentBackup
        eval_time: 16m
        exp_alerts:
          - exp_labels: {cluster: b, severity: critical}
            exp_annotations: {summary: b has no good backup of the last day; see muster history --steps where the backup runs}
          - exp_labels: {cluster: c, severity: critical}
            exp_annotations: {summary: c has no good backup of the last day; see muster history --steps where the backup runs}
      - alertname: EtcdMembershipCritical
        eval_time: 15m
        exp_alerts:
          - exp_labels: {cluster: a, code: no-quorum, severity: critical, ignored: "false"}
            exp_annotations: {summary: a has no-quorum; run muster audit --cluster a}
`)
	s.Write("metrics", s.Finish(exec.Command(testbed.Muster(), "report", "-o", "prometheus",
		example(t, "agent/testdata/v1/audit.json"))).Stdout)
	s.Sh("promtool check rules " + example(t, "examples/watch/alerts.yaml") + "; promtool test rules alerts_test.yaml; grep -q muster_findings metrics; promtool check metrics <metrics")
}
