apiVersion: muster/v1
kind: Fleet
x-gate: &gate {address: gate.example.com, user: jump}
defaults:
  ssh: {user: ops, keyPath: ~/.ssh/fleet}
  labels: {team: edge}
clusters:
  - name: edge-berlin
    labels: {env: prod}
    distribution: k0s
    allowOutage: true
    defaults: {k0sInstallPath: /opt/bin/k0s}
    hosts:
      - 192.0.2.11
      - admin@cp-2.example.com:2222
      - ssh: {address: 192.0.2.13, port: 2200, bastion: *gate}
        privateAddress: 198.51.100.13
        dataDir: /srv/k0s
        labels: {rack: b}
      - openSSH: {address: cp-4, configPath: /etc/muster/ssh_config, options: {Compression: true}}
      - localhost: {enabled: true}
plays:
  - {play: repair-cr, select: env=prod}
  - {play: remove-member, cluster: edge-berlin, member: 23dd86986a125014}
ignore:
  - {code: no-fault-tolerance, cluster: lab-*, until: 2027-03-01, reason: test rigs}
