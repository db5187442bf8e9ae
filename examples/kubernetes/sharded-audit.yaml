# Every hour, four pods each audit a quarter of the fleet. Half an hour later
# one pod merges the latest run; a missing shard makes it exit 4.
#
# Bring your own image with muster and sh in it, a ConfigMap muster-inventory
# with fleet.yaml, and a Secret muster-ssh with config, id and known_hosts,
# whose config says "IdentityFile /ssh/id".
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: muster-audits}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: muster-audit}
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 4
      parallelism: 4
      backoffLimitPerIndex: 1
      activeDeadlineSeconds: 1500
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: audit
              image: muster:local
              env:
                - {name: RUN, valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}}}
              command: [sh, -c]
              args:
                - |
                  mkdir -p "/audits/$RUN" && cd "/audits/$RUN" || exit
                  muster audit -i /inventory/fleet.yaml --ssh-config /ssh/config --known-hosts /ssh/known_hosts \
                    --shard "$JOB_COMPLETION_INDEX/4" -o json >"$JOB_COMPLETION_INDEX.part"
                  # Findings and unreachable hosts are results, not failures of the job.
                  case $? in 0 | 3 | 4) mv "$JOB_COMPLETION_INDEX.part" "$JOB_COMPLETION_INDEX.json" ;; *) exit 1 ;; esac
              resources: {requests: {cpu: 500m, memory: 128Mi}, limits: {memory: 512Mi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: audits, mountPath: /audits}
                - {name: inventory, mountPath: /inventory}
                - {name: ssh, mountPath: /ssh}
          volumes:
            - {name: audits, persistentVolumeClaim: {claimName: muster-audits}}
            - {name: inventory, configMap: {name: muster-inventory}}
            - {name: ssh, secret: {secretName: muster-ssh, defaultMode: 0440}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: muster-report}
spec:
  schedule: "30 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: report
              image: muster:local
              command: [sh, -c]
              args:
                - |
                  latest=$(ls -d /audits/muster-audit-* | tail -n 1)
                  find /audits -maxdepth 1 -name 'muster-audit-*' -mtime +2 ! -path "$latest" -exec rm -r {} +
                  muster report "$latest"/*.json -o html >/audits/fleet.html
                  muster report "$latest"/*.json
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: audits, mountPath: /audits}]
          volumes:
            - {name: audits, persistentVolumeClaim: {claimName: muster-audits}}
