package agent

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"testing"

	"muster/inventory"
)

func TestEveryKindThatMusterWritesIsPassedOverBesideAnInventory(t *testing.T) {
	source, err := os.ReadFile("document.go")
	kinds := regexp.MustCompile(`Kind = "(\w+)"`).FindAllSubmatch(source, -1)
	if err != nil || len(kinds) < 14 {
		t.Fatalf("found %d kinds: %v", len(kinds), err)
	}
	const fleet = "{apiVersion: muster/v1, kind: Fleet, clusters: [{name: edge, hosts: [{ssh: {address: 192.0.2.1}}]}]}"
	for _, kind := range kinds {
		dir := t.TempDir()
		output := fmt.Appendf(nil, `{"apiVersion": %q, "kind": %q, "clusters": []}`, APIVersion, kind[1])
		if err := errors.Join(os.WriteFile(dir+"/fleet.yaml", []byte(fleet), 0o600), os.WriteFile(dir+"/output.json", output, 0o600)); err != nil {
			t.Fatal(err)
		}
		if loaded, err := inventory.Load([]string{dir}, inventory.Options{Env: []string{}}); err != nil || len(loaded.PassedOver) != 1 {
			t.Errorf("%s is not passed over: %v", kind[1], err)
		}
	}
}
