groups:
  - name: muster
    rules:
      - alert: EtcdMembershipCritical
        expr: muster_findings{severity="critical", ignored="false"} > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.cluster }} has {{ $labels.code }}; run muster audit --cluster {{ $labels.cluster }}"}
      - alert: EtcdMembershipWarning
        expr: muster_findings{severity="warning", ignored="false"} > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.cluster }} has {{ $labels.code }}; see muster explain {{ $labels.code }}"}
      - alert: MusterCannotSeeCluster
        expr: muster_cluster_complete == 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Part of {{ $labels.cluster }} cannot be read, so findings may be hidden"}
      - alert: MusterIsNotAuditing
        expr: time() - muster_audit_timestamp_seconds > 3600 or absent(muster_audit_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: No audit has finished for an hour}
      - alert: MusterInventoryIsFaulty
        expr: muster_watch_inventory_ok == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: muster is using an older inventory; its log names the mistake}
      - alert: MusterRepairNeedsAPerson
        expr: muster_watch_hosts_given_up > 0 or increase(muster_watch_repairs_total{outcome="stopped"}[1h]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A restart did not cure a host, or a repair stopped halfway; read the journal"}
