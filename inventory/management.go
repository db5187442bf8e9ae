package inventory

import "k8s.io/apimachinery/pkg/api/validate/content"

// Management says where Cluster API keeps a cluster's Machines.
type Management struct {
	// Kubeconfig and Context are kubectl's own defaults where empty.
	Kubeconfig, Context string
	// Namespace and Name are those of the Cluster resource.
	Namespace, Name string
}

func readManagement(n node) *Management {
	if n.absent() {
		return nil
	}
	f := n.fields().only("kubeconfig", "context", "namespace", "name")
	m := &Management{
		Kubeconfig: n.file.localPath(f.get("kubeconfig").text()), Context: f.get("context").text(),
		Namespace: f.get("namespace").text(), Name: f.get("name").text(),
	}
	if len(content.IsDNS1123Label(m.Namespace))+len(content.IsDNS1123Subdomain(m.Name)) > 0 {
		n.fail("management needs the namespace and the name of the Cluster resource", "copy both from `kubectl get clusters -A`")
	}
	return m
}
