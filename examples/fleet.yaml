# yaml-language-server: $schema=../docs/fleet.schema.json
apiVersion: muster/v1
kind: Fleet
defaults:
  ssh: {user: ops}
include:
  - k0sctl.yaml
clusters:
  - name: edge-berlin
    labels: {env: prod}
    hosts:
      - 192.0.2.11
      - admin@cp-2.example.com:2222
      - ssh: {address: 192.0.2.13, bastion: jump.example.com}
        dataDir: /srv/k0s
        labels: {rack: b}
  - name: lab-1
    allowOutage: true
    hosts: [192.0.2.21, 192.0.2.22]
  - name: shop
    distribution: kubeadm
    management: {context: supervisor, namespace: retail, name: shop}
    hosts: [192.0.2.31, 192.0.2.32, 192.0.2.33]
  - name: ocp
    distribution: openshift
    defaults: {ssh: {user: core}}
    hosts: [192.0.2.41, 192.0.2.42, 192.0.2.43]
    workers: [192.0.2.44]
plays:
  - play: repair-cr
    select: env=prod
ignore:
  - {code: no-fault-tolerance, cluster: lab-*, reason: two-node test rigs}
