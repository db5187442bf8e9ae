package hostops

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"muster/cluster"
)

// A kubeObject has the fields that muster reads of Nodes, Machines and their like.
type kubeObject struct {
	Metadata struct {
		Name        string            `json:"name"`
		UID         string            `json:"uid"`
		Deleted     string            `json:"deletionTimestamp"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		State       string                     `json:"state"`
		Overrides   map[string]json.RawMessage `json:"unsupportedConfigOverrides"`
		Redeploy    string                     `json:"forceRedeploymentReason"`
		Provider    string                     `json:"provider"`
		ClusterName string                     `json:"clusterName"`
		Paused      bool                       `json:"paused"`
		Selector    selector                   `json:"selector"`
	} `json:"spec"`
	Status struct {
		Addresses []struct {
			Address string `json:"address"`
		} `json:"addresses"`
		NodeRef struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		Conditions []kubeCondition `json:"conditions"`
	} `json:"status"`
}

type kubeCondition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// condition finds the condition of a type, if it has that status.
func (o kubeObject) condition(kind, status string) (kubeCondition, bool) {
	for _, c := range o.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c, true
		}
	}
	return kubeCondition{}, false
}

func (c kubeCondition) explanation() string { return printable(cmp.Or(c.Message, c.Reason)) }

// decodeList gives the items in order of name.
func decodeList(text []byte) ([]kubeObject, error) {
	var list struct {
		Items []kubeObject `json:"items"`
	}
	if json.Unmarshal(text, &list) != nil || list.Items == nil {
		return nil, errors.New("the answer is no list of resources")
	}
	slices.SortFunc(list.Items, func(a, b kubeObject) int { return cmp.Compare(a.Metadata.Name, b.Metadata.Name) })
	return list.Items, nil
}

func (o kubeObject) resource(kind cluster.Kind) cluster.Resource {
	return cluster.Resource{Kind: kind, Name: printable(o.Metadata.Name), UID: cluster.UID(printable(o.Metadata.UID))}
}

func (o kubeObject) annotated(key string) bool {
	_, ok := o.Metadata.Annotations[key]
	return ok
}

func (o kubeObject) labelled(key string) bool {
	_, ok := o.Metadata.Labels[key]
	return ok
}

func (o kubeObject) addresses() []string {
	var addresses []string
	for _, a := range o.Status.Addresses {
		addresses = append(addresses, printable(a.Address))
	}
	return addresses
}

func (o kubeObject) machine() cluster.Machine {
	return cluster.Machine{
		Resource: o.resource(cluster.KindMachine), Node: printable(o.Status.NodeRef.Name), Addresses: o.addresses(), Deleting: o.Metadata.Deleted != "",
	}
}
