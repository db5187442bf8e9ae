package probe

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"strings"

	"muster/cluster"
	"muster/hostops/internal/etcd"
	"muster/hostops/internal/script"
)

var digestKey = []byte(rand.Text())

// digestOf takes a secret, or a plain hash from which a short one could be guessed.
func digestOf(secret string) cluster.Digest {
	mac := hmac.New(sha256.New, digestKey)
	_, _ = mac.Write([]byte(secret))
	return cluster.Digest(hex.EncodeToString(mac.Sum(nil)[:8]))
}

// readKeys reads what keys.sh found.
func readKeys(h *cluster.Host, found script.Answers) {
	if !found.Has("key-pairs") || len(found["certificates"].Stdout) == 0 {
		return
	}
	if found["key-hashes"].Exit != 0 {
		h.Vitals.NotChecked = append(h.Vitals.NotChecked, "whether its keys are those of its peers, since `sha256sum` did not work")
		return
	}
	hashes := map[string]cluster.Digest{}
	for line := range strings.Lines(string(found["key-hashes"].Stdout)) {
		hash, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		hashes[file] = digestOf(hash)
	}
	public := maps.Collect(HeadedFiles(found["certificates"].Stdout))
	for line := range strings.Lines(string(found["key-pairs"].Stdout)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		if len(fields) < 3 {
			continue
		}
		file := fields[2]
		keyFile := strings.TrimSuffix(file, path.Ext(file)) + ".key"
		key := cluster.SharedKey{
			Name: cluster.KeyName(script.Printable(fields[1])), File: script.Printable(file), KeyFile: script.Printable(keyFile),
			Private: hashes[keyFile], Unloaded: fields[0] == "unloaded",
		}
		if first, others := etcd.Fingerprints(public[file]); first != "" {
			key.Public = slices.Sorted(slices.Values(append(others, first)))
		}
		if key.Unloaded {
			h.Vitals.NotChecked = append(h.Vitals.NotChecked, "whether it runs with "+key.File+", which was written after its start")
		}
		h.Shared.Keys = append(h.Shared.Keys, key)
	}
}
