package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"maps"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"muster/cluster"
)

// Saved observations take tens of kilobytes a cluster, so they are hashed, written and read one cluster at a time.

// A clusterDigest gives what [digestOf] would. That sorts the keys, and only apiVersion comes before clusters.
type clusterDigest struct {
	hash    hash.Hash
	encoder *jsontext.Encoder
}

func newClusterDigest() *clusterDigest {
	d := &clusterDigest{hash: sha256.New()}
	d.encoder = jsontext.NewEncoder(d.hash, jsontext.PreserveRawStrings(true))
	for _, token := range []jsontext.Token{
		jsontext.BeginObject, jsontext.String("apiVersion"), jsontext.String(APIVersion), jsontext.String("clusters"), jsontext.BeginArray,
	} {
		// A hash takes every write.
		_ = d.encoder.WriteToken(token)
	}
	return d
}

// canonicalCluster gives what [canonical] would, in a quarter of the time. It may write over text.
//
// jsontext sorts keys by UTF-16, and the digest by UTF-8. The two orders differ only at a character beyond U+FFFF,
// such as an emoji in a label. UTF-8 begins one with a byte from 0xF0 on, and JSON escapes one as \uD800 or above.
func canonicalCluster(text jsontext.Value) ([]byte, error) {
	if slices.Max(text) >= 0xF0 || bytes.Contains(text, []byte(`\ud`)) || bytes.Contains(text, []byte(`\uD`)) {
		return canonical(text)
	}
	err := text.Format(jsontext.ReorderRawObjects(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	return text, err
}

// add takes a cluster in its canonical form.
func (d *clusterDigest) add(sorted []byte) error { return d.encoder.WriteValue(sorted) }

// sum takes the document without its clusters.
func (d *clusterDigest) sum(rest []byte) (Digest, error) {
	var fields map[string]json.RawMessage
	sorted, err := canonical(rest, append(unsealedKeys(), "apiVersion", "clusters")...)
	err = cmp.Or(err, json.Unmarshal(sorted, &fields), d.encoder.WriteToken(jsontext.EndArray))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		err = cmp.Or(err, d.encoder.WriteToken(jsontext.String(key)), d.encoder.WriteValue(jsontext.Value(fields[key])))
	}
	err = cmp.Or(err, d.encoder.WriteToken(jsontext.EndObject))
	return Digest("sha256:" + hex.EncodeToString(d.hash.Sum(nil))), err
}

// Save writes the observations with their digest.
func (o *Observations) Save(to io.Writer) error {
	digest := newClusterDigest()
	for i := range o.Clusters {
		text, err := json.Marshal(&o.Clusters[i])
		if err == nil {
			text, err = canonicalCluster(text)
		}
		if err = cmp.Or(err, digest.add(text)); err != nil {
			return err
		}
	}
	sealed := *o
	sealed.Clusters = []cluster.Observation{}
	rest, err := json.Marshal(sealed)
	if err != nil {
		return err
	}
	if sealed.Digest, err = digest.sum(rest); err != nil {
		return err
	}
	if len(o.Clusters) > 0 {
		sealed.Clusters = o.Clusters
	}
	return jsonv2.MarshalEncode(jsontext.NewEncoder(to, jsonv1.DefaultOptionsV1(), jsontext.WithIndent(" ")), &sealed)
}
