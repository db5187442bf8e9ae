package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"reflect"
	"regexp"
	"unique"

	"muster/cluster"
	"muster/internal/textfile"
)

// Saved observations take tens of kilobytes a cluster, so they are hashed, written and read one cluster at a time.

// A clusterDigest gives what [digestOf] would. That sorts the keys, and only apiVersion comes before clusters.
type clusterDigest struct {
	hash     hash.Hash
	clusters int
}

func newClusterDigest() *clusterDigest {
	d := &clusterDigest{hash: sha256.New()}
	fmt.Fprintf(d.hash, `{"apiVersion":%q,"clusters":[`, APIVersion)
	return d
}

func (d *clusterDigest) add(text []byte) error {
	sorted, err := canonical(text)
	if d.clusters++; d.clusters > 1 {
		d.hash.Write([]byte(","))
	}
	d.hash.Write(bytes.TrimSpace(sorted))
	return err
}

// sum takes the document with no clusters in it.
func (d *clusterDigest) sum(rest []byte) (Digest, error) {
	sorted, err := canonical(rest, append(unsealedKeys(), "apiVersion", "clusters")...)
	d.hash.Write([]byte("],"))
	d.hash.Write(bytes.TrimPrefix(sorted, []byte("{")))
	return Digest("sha256:" + hex.EncodeToString(d.hash.Sum(nil))), err
}

// Save writes the observations with their digest.
func (o *Observations) Save(to io.Writer) error {
	digest := newClusterDigest()
	for i := range o.Clusters {
		text, err := json.Marshal(&o.Clusters[i])
		if err = cmp.Or(err, digest.add(text)); err != nil {
			return err
		}
	}
	rest := *o
	rest.Clusters = []cluster.Observation{}
	text, err := json.Marshal(rest)
	if err == nil {
		rest.Digest, err = digest.sum(text)
	}
	if err == nil {
		text, err = json.MarshalIndent(rest, "", " ")
	}
	// The clusters are the last field, so they go before the last bracket.
	w := bufio.NewWriter(to)
	_, _ = w.Write(bytes.TrimSuffix(text, []byte("]\n}")))
	for i := 0; err == nil && i < len(o.Clusters); i++ {
		text, err = json.MarshalIndent(&o.Clusters[i], "  ", " ")
		_, _ = fmt.Fprintf(w, "%s\n  %s", ","[:min(i, 1)], text)
	}
	_, _ = w.WriteString("\n ]\n}\n")
	return cmp.Or(err, w.Flush())
}

// ReadObservations reads what Save wrote. It refuses a file that is cut short,
// edited, of another kind or from a newer release.
func ReadObservations(from io.Reader) (*Observations, error) {
	text := bufio.NewReader(textfile.Decode(from))
	if beginsAsSaved(text) {
		return streamObservations(text)
	}
	whole, _, err := readDocument(text, KindObservations)
	if err != nil {
		return nil, err
	}
	return decode[Observations](whole)
}

var savedHeader = regexp.MustCompile(`^\s*\{\s*"apiVersion":\s*"` + APIVersion + `",\s*"kind":\s*"` + string(KindObservations) + `"`)

// beginsAsSaved is false for any other file, and for one whose keys a tool has sorted. Those are read whole.
func beginsAsSaved(text *bufio.Reader) bool {
	head, _ := text.Peek(256)
	return savedHeader.Match(head)
}

func streamObservations(from io.Reader) (*Observations, error) {
	digest := newClusterDigest()
	clusters := []cluster.Observation{}
	// A file that does not match its digest is called damaged, whatever else is wrong with it.
	var unknown error
	decoder := json.NewDecoder(from)
	rest, listed, err := splitClusters(decoder, func(text []byte) error {
		obs, err := decode[cluster.Observation](text)
		if unknown = cmp.Or(unknown, err); err == nil {
			compact(reflect.ValueOf(obs).Elem())
			clusters = append(clusters, *obs)
		}
		return digest.add(text)
	})
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errCutShort
	case err != nil:
		return nil, fmt.Errorf("byte %d: this is not the JSON that muster writes (%w); make the file again", decoder.InputOffset(), err)
	case !listed:
		if _, _, err := readDocument(bytes.NewReader(rest), KindObservations); err != nil {
			return nil, err
		}
		return decode[Observations](rest)
	}
	var sealed struct{ Digest Digest }
	if sum, err := digest.sum(rest); err != nil || json.Unmarshal(rest, &sealed) != nil || sum != sealed.Digest {
		return nil, errEdited
	}
	observations, err := decode[Observations](rest)
	if err = cmp.Or(unknown, err); err != nil {
		return nil, err
	}
	observations.Clusters = clusters
	return observations, nil
}

// compact drops the spare room that decoding leaves in slices. It also shares equal
// strings, such as the paths that are the same on every host.
func compact(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Kind() == reflect.String:
		v.SetString(unique.Make(v.String()).Value())
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			compact(v.Field(i))
		}
	case v.Kind() == reflect.Slice && v.Len() > 0:
		exact := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(exact, v)
		v.Set(exact)
		for i := range v.Len() {
			compact(v.Index(i))
		}
	}
}

// splitClusters hands each cluster to each, and returns the rest of the document. listed is false if clusters is null.
func splitClusters(decoder *json.Decoder, each func([]byte) error) (rest []byte, listed bool, err error) {
	fields := map[string]json.RawMessage{}
	var token json.Token
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		var value json.RawMessage
		if token, err = decoder.Token(); err == nil && token != "clusters" {
			err = decoder.Decode(&value)
			fields[fmt.Sprint(token)] = value
			continue
		}
		fields["clusters"] = nil
		if token, err = decoder.Token(); err != nil || token == nil {
			continue
		}
		for listed = true; err == nil && decoder.More(); {
			if err = decoder.Decode(&value); err == nil {
				err = each(value)
			}
		}
		if err == nil {
			_, err = decoder.Token()
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if err == nil && decoder.More() {
		err = errors.New("more follows the document")
	}
	if err != nil {
		return nil, false, err
	}
	rest, err = json.Marshal(fields)
	return rest, listed, err
}
