package cluster

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// CheckHostname says why a name cannot be a controller's, if it cannot.
func CheckHostname(name string) error {
	if len(content.IsDNS1123Subdomain(name)) > 0 || len(name) > 63 {
		return fmt.Errorf("%q is no valid hostname: use up to 63 lower-case letters, digits, hyphens and dots", name)
	}
	return nil
}
