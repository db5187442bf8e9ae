package inventory

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

const schemaPath = "../docs/fleet.schema.json"

// The loader lists the keys of a place when it meets one that it does not know.
func TestTheSchemaHasTheKeysThatTheLoaderHas(t *testing.T) {
	type object struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	var schema struct {
		object
		Definitions map[string]object `json:"definitions"`
	}
	text, err := os.ReadFile(schemaPath)
	if err != nil || json.Unmarshal(text, &schema) != nil {
		t.Fatal("cannot read the schema", err)
	}
	schema.Definitions["top"] = schema.object
	for definition, place := range map[string]string{
		"top": "zzz: 1", "defaults": "defaults: {zzz: 1}", "ssh": "defaults: {ssh: {zzz: 1}}", "openSSH": "defaults: {openSSH: {zzz: 1}}",
		"management": "clusters: [{management: {zzz: 1}}]",
		"cluster":    "clusters: [{zzz: 1}]", "host": "clusters: [{hosts: [{zzz: 1}]}]",
		"play": "plays: [{zzz: 1}]", "ignore": "ignore: [{zzz: 1}]",
	} {
		_, err := loadText(nativeHead + place)
		first, _, _ := strings.Cut(err.Error(), "\n")
		_, list, _ := strings.Cut(first, "use one of ")
		if loader, editor := slices.Sorted(strings.SplitSeq(list,
			", ")), slices.Sorted(maps.Keys(schema.Definitions[definition].Properties)); !slices.Equal(loader, editor) {
			t.Errorf("%s: the loader has %v, the schema %v", definition, loader, editor)
		}
	}
}

func TestTheSchemaAndTheLoaderAgreeOnWhatIsValid(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	frozen, err := os.ReadFile("../agent/testdata/v1/fleet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]bool{
		string(frozen): true,
		nativeHead + "clusters: [{hosts: [a, {localhost: true}, {ssh: {address: b, port: '22'}}]}]": true,
		nativeHead + "clusters: [{hosts: [a], workers: [b], management: {namespace: ns, name: c}}]": true,
		nativeHead + "clusters: [{hosts: [a], management: {name: c}}]":                              false,
		nativeHead + "clusters: [{hosts: []}]":                                                      false,
		nativeHead + "clusters: [{hosts: [{dataDir: /srv}]}]":                                       false,
		nativeHead + "clusters: [{hosts: [{ssh: {address: a, port: 70000}}]}]":                      false,
		nativeHead + "clusters: [{hosts: [{ssh: {address: a}, dataDir: srv}]}]":                     false,
		nativeHead + "clusters: [{hosts: [a], distribution: k3s}]":                                  false,
		nativeHead + "clusters: [{hosts: [a]}]\nplays: [{play: repair, member: a1}]":                false,
		nativeHead + "clusters: [{hosts: [a]}]\nignore: [{code: x, until: next year}]":              false,
	}
	for _, distribution := range distributions {
		cases[nativeHead+"clusters: [{hosts: [a], distribution: "+distribution+"}]"] = true
	}
	for text, valid := range cases {
		asJSON, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		_, loaderErr := loadText(text)
		if schemaErr := schema.Validate(document); (loaderErr == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("%s\nvalid is %v; the loader says %v, the schema %v", text, valid, loaderErr, schemaErr)
		}
	}
}
