package e2e

import (
	"fmt"
	"strings"

	"muster/internal/testbed"
)

// An api is a real kube-apiserver with an etcd of its own and no controllers:
// each test plays the controllers that it needs. The user muster has only the
// rights that allow gives it.
type api struct{ site }

func newAPI(s site) api {
	s.t.Helper()
	h := s.Host("api")
	h.Sh("cd /srv; setsid -f etcd </dev/null >/var/log/etcd.log 2>&1")
	return newAPIOn(s, h, "http://127.0.0.1:2379")
}

// newAPIOn takes the endpoints of an etcd that runs already.
func newAPIOn(s site, h *testbed.Host, endpoints string) api {
	s.t.Helper()
	h.Write("/srv/tokens", "admin,admin,1,system:masters\nmuster,muster,2\n")
	h.Sh(`cd /srv; openssl genrsa -out accounts.key 2048
		setsid -f ` + s.share("kube-apiserver")[0] + ` --etcd-servers=` + endpoints + ` --cert-dir=/srv --token-auth-file=tokens \
			--authorization-mode=RBAC --advertise-address=` + h.Address + ` --service-cluster-ip-range=192.0.2.0/24 --service-account-issuer=test \
			--service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key </dev/null >/var/log/api.log 2>&1`)
	for _, user := range []string{"admin", "muster", "stranger"} {
		s.Write(user+".conf", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
  clusters: [{name: test, cluster: {server: "https://%s:6443", insecure-skip-tls-verify: true}}], users: [{name: test, user: {token: %s}}]}`, h.Address, user))
	}
	a := api{s}
	a.await("get --raw /readyz")
	return a
}

func (a api) kubectl(args string) string {
	a.t.Helper()
	return a.Sh("kubectl --kubeconfig admin.conf " + args)
}

// await runs kubectl, or a pipeline that starts with it, until it succeeds.
func (a api) await(args string) {
	a.t.Helper()
	a.Sh("for i in $(seq 400); do kubectl --kubeconfig admin.conf " + args + " && exit; sleep 0.3; done; exit 1")
}

// orExists follows a `kubectl create` that is tried until it works. A try that timed out may still have been written.
const orExists = ` 2>&1 | tee /dev/stderr | grep -q -e ' created$' -e 'already exists$'`

// apply takes resources in YAML's flow style, less the outer braces.
func (a api) apply(resources ...string) {
	a.t.Helper()
	a.Write("resources.yaml", "---\n{"+strings.Join(resources, "}\n---\n{")+"}\n")
	a.kubectl("apply --server-side --force-conflicts -f resources.yaml")
}

// define adds resources that take any content. Each is "GROUP VERSION KIND SCOPE".
func (a api) define(kinds ...string) {
	a.t.Helper()
	for _, kind := range kinds {
		f := strings.Fields(kind)
		a.apply(fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[5]ss.%[1]s},
  spec: {group: %[1]s, scope: %[4]s, names: {kind: %[3]s, plural: %[5]ss}, versions: [{name: %[2]s, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`, f[0], f[1], f[2], f[3], strings.ToLower(f[2])))
	}
	a.kubectl("wait --for condition=Established crd --all")
}

func (a api) allow(verbs string) {
	a.t.Helper()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: muster}, "
	a.apply(rbac+`kind: ClusterRole, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [`+verbs+`]}]`,
		rbac+`kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: muster}, subjects: [{kind: User, name: muster}]`)
}

func (a api) expect(args, want string) {
	a.t.Helper()
	if got := strings.Join(strings.Fields(a.kubectl(args)), " "); got != want {
		a.t.Errorf("kubectl %s gives %q, want %q", args, got, want)
	}
}
