package kubeadm

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// A selector is Kubernetes' LabelSelector, whose own package would add
// megabytes to the binary.
type selector struct {
	Labels      labels.Set `json:"matchLabels"`
	Expressions []struct {
		Key      string   `json:"key"`
		Operator string   `json:"operator"`
		Values   []string `json:"values"`
	} `json:"matchExpressions"`
}

func (s selector) matches(set labels.Set) bool {
	all := s.Labels.AsSelector()
	for _, e := range s.Expressions {
		operator := strings.Replace(strings.ToLower(e.Operator), "doesnotexist", string(selection.DoesNotExist), 1)
		requirement, err := labels.NewRequirement(e.Key, selection.Operator(operator), e.Values)
		if err != nil {
			return false
		}
		all = all.Add(*requirement)
	}
	return all.Matches(set)
}
