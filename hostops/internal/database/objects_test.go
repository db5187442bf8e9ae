package database

import "testing"

func TestTheIDOfAKeyIsNotTakenForTheOrigin(t *testing.T) {
	const id = "0b0e5f3a-1111-4222-8333-444455556666"
	plain, encrypted := []byte(protobufPrefix+id), []byte("k8s:enc:kms:v2:vault:"+id)
	if origin, _ := OriginIn(plain); origin != id || CiphertextHash(plain) != "" {
		t.Errorf("a plain object has the origin %q and the hash %q", origin, CiphertextHash(plain))
	}
	if origin, _ := OriginIn(encrypted); origin != "" || CiphertextHash(encrypted) == "" {
		t.Errorf("an encrypted object has the origin %q and the hash %q", origin, CiphertextHash(encrypted))
	}
}
