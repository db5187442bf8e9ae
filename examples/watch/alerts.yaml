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
      - alert: ControllerCertificateEndsThisWeek
        expr: muster_certificate_expiry_timestamp_seconds{kind="leaf"} - time() < 7 * 86400
        labels: {severity: critical}
        annotations:
          summary: "A certificate on {{ $labels.host }} expires soon; run muster run renew-certs --cluster {{ $labels.cluster }}"
      - alert: ClusterCAEndsWithinHalfAYear
        expr: min by (cluster) (muster_certificate_expiry_timestamp_seconds{kind="ca"}) - time() < 180 * 86400
        labels: {severity: warning}
        annotations: {summary: "A CA of {{ $labels.cluster }} must be replaced, which nothing does by itself"}
      - alert: EtcdDiskFillsWithinADay
        expr: predict_linear(muster_disk_free_bytes[6h], 86400) < 0 and muster_disk_free_bytes < muster_disk_size_bytes / 4
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.mount }} on {{ $labels.host }} will be full within a day"}
      - alert: EtcdDatabaseAlmostAtQuota
        expr: muster_db_size_bytes / muster_db_quota_bytes > 0.95
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.cluster }} will soon refuse writes; run muster run defrag --cluster {{ $labels.cluster }}"}
      - alert: ClusterHasNoRecentBackup
        expr: muster_backup_age_seconds > 26 * 3600
        for: 15m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.cluster }} has no good backup of the last day; see muster history --steps where the backup runs"}
      - alert: MusterCannotReadBackups
        expr: muster_watch_backups_ok == 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: The folder or bucket of the backups cannot be read; muster's log says why}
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
