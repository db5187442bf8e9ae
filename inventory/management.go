package inventory

import (
	"k8s.io/apimachinery/pkg/api/validate/content"

	"muster/inventory/internal/source"
)

func readManagement(n source.Node) *Management {
	if n.Absent() {
		return nil
	}
	f := n.Fields().Only("kubeconfig", "context", "namespace", "name")
	m := &Management{
		Kubeconfig: n.File.LocalPath(f.Get("kubeconfig").Text()), Context: f.Get("context").Text(),
		Namespace: f.Get("namespace").Text(), Name: f.Get("name").Text(),
	}
	if len(content.IsDNS1123Label(m.Namespace))+len(content.IsDNS1123Subdomain(m.Name)) > 0 {
		n.Fail("management needs the namespace and the name of the Cluster resource", "copy both from `kubectl get clusters -A`")
	}
	return m
}
