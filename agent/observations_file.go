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
	"maps"
	"reflect"
	"regexp"
	"slices"
	"unique"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"muster/cluster"
	"muster/internal/textfile"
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

func (d *clusterDigest) add(text []byte) error {
	sorted, err := canonical(text)
	if err != nil {
		return err
	}
	return d.encoder.WriteValue(sorted)
}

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
	decoder := jsontext.NewDecoder(from)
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

// splitClusters hands each cluster to each, and returns the rest of the document. listed is false if clusters is no list.
func splitClusters(decoder *jsontext.Decoder, each func([]byte) error) (rest []byte, listed bool, err error) {
	clusters := jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *jsontext.Value) error {
		if decoder.StackPointer() != "/clusters" || decoder.PeekKind() != '[' {
			return errors.ErrUnsupported
		}
		listed = true
		return eachElement(decoder, each)
	})
	var fields map[string]jsontext.Value
	if err := jsonv2.UnmarshalDecode(decoder, &fields, jsonv2.WithUnmarshalers(clusters)); err != nil {
		return nil, false, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, false, errors.New("more follows the document")
	}
	rest, err = jsonv2.Marshal(fields)
	return rest, listed, err
}

func eachElement(decoder *jsontext.Decoder, each func([]byte) error) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != ']' {
		element, err := decoder.ReadValue()
		if err == nil {
			err = each(element)
		}
		if err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}
