package backup

import (
	"encoding/base64"
	"strings"
	"testing"

	"muster/hostops/internal/database"
)

// sealed is one Secret as each transformer of kube-apiserver 1.34 has stored it, under rightKey and at secretKey.
var sealed = map[string]string{
	"aescbc":    "SEg0UZ80sDoip54mDxRVJT1IGImvWq0awKjjZZQNiUwqjFQWfgjycVSGAPwcFa4y",
	"aesgcm":    "AFi0g1c9H4xpqJ+k27zYrAV+d8TOR7r3trC2dVVazmORUgrarEPM665vBhAPLw==",
	"secretbox": "5dEwN63fDS73iGHrjP+xcfI+ffwfcl9JOYvvuEwZ6I/IHEaSF/pOMDdRfaLoz2TXtlKLdyoDr/pMqw==",
}

const (
	secretKey = "/registry/secrets/default/a"
	rightKey  = "cmlnaHQtcmlnaHQtcmlnaHQtcmlnaHQtcmlnaHQtMzI="
	wrongKey  = "d3Jvbmctd3Jvbmctd3Jvbmctd3Jvbmctd3JvbmctMzI="
)

func sampleOf(provider string) []database.Sample {
	ciphertext, _ := base64.StdEncoding.DecodeString(sealed[provider])
	sample := database.Sample{Key: secretKey, Value: append([]byte("k8s:enc:"+provider+":v1:k:"), ciphertext...)}
	if sample.Resource = "secrets."; provider != "" {
		sample.Provider, sample.KeyName = provider, "k"
	}
	return []database.Sample{sample}
}

func keysFor(resource, providers string) *Named {
	return &Named{Path: "/keys", Found: &File{Data: []byte("resources: [{resources: ['" + resource + "'], providers: [" + providers + "]}]")}}
}

func TestOnlyTheRightKeyUnderTheRightNameReadsASecret(t *testing.T) {
	for provider := range sealed {
		with := func(keys string) string { return "{" + provider + ": {keys: [" + keys + "]}}, {identity: {}}" }
		for file, readable := range map[*Named]bool{
			keysFor("secrets", with("{name: k, secret: "+rightKey+"}")):                                true,
			keysFor("*.*", with("{name: new, secret: "+wrongKey+"}, {name: k, secret: "+rightKey+"}")): true,
			keysFor("secrets", with("{name: k, secret: "+wrongKey+"}")):                                false,
			keysFor("secrets", with("{name: other, secret: "+rightKey+"}")):                            false,
			keysFor("secrets", with("{name: k, secret: c2hvcnQ=}")):                                    false,
			keysFor("configmaps", with("{name: k, secret: "+rightKey+"}")):                             false,
			keysFor("secrets", "{"+rightKey):                                                           false,
			nil:                                                                                        false,
		} {
			if _, err := TryKeys(file, sampleOf(provider)); (err == nil) != readable || err != nil && strings.Contains(err.Error(), rightKey) {
				t.Errorf("%s with %+v gives %v", provider, file, err)
			}
		}
	}
}

func TestASecretThatIsNotEncryptedNeedsTheIdentityProvider(t *testing.T) {
	const cbc = "{aescbc: {keys: [{name: k, secret: " + rightKey + "}]}}"
	for file, readable := range map[*Named]bool{
		nil: true, keysFor("configmaps", cbc): true, keysFor("secrets", cbc+", {identity: {}}"): true, keysFor("secrets", cbc): false,
	} {
		if _, err := TryKeys(file, sampleOf("")); (err == nil) != readable {
			t.Errorf("%+v gives %v", file, err)
		}
	}
}

func TestAKeyInAKMSIsNamedAsANeed(t *testing.T) {
	needs, err := TryKeys(keysFor("secrets", "{kms: {apiVersion: v2, name: k, endpoint: 'unix:///run/vault.sock'}}"), sampleOf("kms"))
	if err != nil || len(needs) != 1 || !strings.Contains(needs[0], "unix:///run/vault.sock") {
		t.Error(needs, err)
	}
	if _, err := TryKeys(keysFor("secrets", "{kms: {name: other}}"), sampleOf("kms")); err == nil {
		t.Error("another plugin passes for the one that has encrypted the Secret")
	}
}

func TestAnObjectThatIsAlwaysServedNeedsItsKeyAsASecretDoes(t *testing.T) {
	t.Parallel()
	const right = "{aescbc: {keys: [{name: k, secret: " + rightKey + "}]}}"
	const rotated = "{aescbc: {keys: [{name: new, secret: " + wrongKey + "}]}}, {identity: {}}"
	e := startEtcd(t)
	value := string(sampleOf("aescbc")[0].Value)
	e.put("/registry/deployments/default/a", value)
	// This later object of a removed API has the same key.
	e.put("/registry/podsecuritypolicy/old", value)
	e.put("/registry/configmaps/default/plain", "k8s\x00")
	_, contents, err := open(t, &Opener{}, seal(e.database()))
	must(t, err)
	for file, fault := range map[*Named]string{
		keysFor("*.*", right+", {identity: {}}"): "",
		keysFor("*.apps", right):                 "",
		keysFor("deployments.apps", right):       "",
		keysFor("*.*", rotated):                  "/registry/deployments/default/a is encrypted",
		keysFor("secrets", right):                "/registry/deployments/default/a is encrypted",
		keysFor("*.*", right):                    "/registry/configmaps/default/plain is not encrypted",
	} {
		_, err := TryKeys(file, contents.Database.Samples)
		if (err == nil) != (fault == "") || err != nil && !strings.Contains(err.Error(), fault) {
			t.Errorf("%s gives %v, want %q", file.Found.Data, err, fault)
		}
	}
}

func TestAnObjectOfAnotherKindWithoutItsKeyIsOnlyNamed(t *testing.T) {
	orphan := sampleOf("aescbc")
	orphan[0].Key, orphan[0].Resource = "/registry/podsecuritypolicy/old", ""
	if needs, err := TryKeys(keysFor("*.*", "{identity: {}}"), orphan); err != nil || len(needs) != 1 {
		t.Error(needs, err)
	}
}
