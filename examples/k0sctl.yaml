# muster reads k0sctl's file as it is. Workers are left alone.
apiVersion: k0sctl.k0sproject.io/v1beta1
kind: Cluster
metadata: {name: edge-cork}
spec:
  hosts:
    - {role: controller, ssh: {address: 198.51.100.1, user: ops}}
    - {role: controller, ssh: {address: 198.51.100.2, user: ops}}
    - {role: controller+worker, ssh: {address: 198.51.100.3, user: ops}, installFlags: [--data-dir=/srv/k0s]}
    - {role: worker, ssh: {address: 198.51.100.4, user: ops}}
