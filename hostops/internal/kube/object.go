// Package kube decodes Kubernetes objects, and carries out the operations that
// use a host's own kubectl. It is the same for every distribution.
package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"muster/cluster"
	"muster/hostops/internal/script"
)

// An Object has the fields that muster reads of Nodes, Machines and their like.
// The caller declares the fields that it needs of the spec.
type Object[Spec any] struct {
	Metadata struct {
		Name        string            `json:"name"`
		UID         string            `json:"uid"`
		Deleted     string            `json:"deletionTimestamp"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec   Spec `json:"spec"`
	Status struct {
		Addresses []struct {
			Address string `json:"address"`
		} `json:"addresses"`
		NodeRef struct {
			Name string `json:"name"`
		} `json:"nodeRef"`
		Conditions []Condition `json:"conditions"`
	} `json:"status"`
}

// A Condition is one entry of an object's status.conditions.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Explanation is the condition's message, or else its reason.
func (c Condition) Explanation() string { return script.Printable(cmp.Or(c.Message, c.Reason)) }

// DecodeList returns the items in order of name.
func DecodeList[Spec any](text []byte) ([]Object[Spec], error) {
	var list struct {
		Items []Object[Spec] `json:"items"`
	}
	if json.Unmarshal(text, &list) != nil || list.Items == nil {
		return nil, errors.New("the answer is not a list of resources")
	}
	slices.SortFunc(list.Items, func(a, b Object[Spec]) int { return cmp.Compare(a.Metadata.Name, b.Metadata.Name) })
	return list.Items, nil
}

// Condition finds the condition of a type, if it has that status.
func (o Object[Spec]) Condition(kind, status string) (Condition, bool) {
	for _, c := range o.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c, true
		}
	}
	return Condition{}, false
}

// Resource names the object.
func (o Object[Spec]) Resource(kind cluster.Kind) cluster.Resource {
	uid := cluster.UID(script.Printable(o.Metadata.UID))
	return cluster.Resource{Kind: kind, Name: script.Printable(o.Metadata.Name), UID: uid}
}

// Annotated reports whether the annotation is there, even with an empty value.
func (o Object[Spec]) Annotated(key string) bool {
	_, ok := o.Metadata.Annotations[key]
	return ok
}

// Labelled reports whether the label is there, even with an empty value.
func (o Object[Spec]) Labelled(key string) bool {
	_, ok := o.Metadata.Labels[key]
	return ok
}

// Addresses are those of a Node or a Machine.
func (o Object[Spec]) Addresses() []string {
	var addresses []string
	for _, a := range o.Status.Addresses {
		addresses = append(addresses, script.Printable(a.Address))
	}
	return addresses
}

// Machine reads the fields that all kinds of Machine share.
func (o Object[Spec]) Machine() cluster.Machine {
	return cluster.Machine{
		Resource:  o.Resource(cluster.KindMachine),
		Node:      script.Printable(o.Status.NodeRef.Name),
		Addresses: o.Addresses(),
		Deleting:  o.Metadata.Deleted != "",
	}
}
