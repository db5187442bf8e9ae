package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"runtime"
	"time"
	"unique"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"muster/cluster"
	"muster/internal/textfile"
	"muster/inventory"
)

// ReadObservations reads what Save wrote. It refuses a file that is cut short,
// edited, of another kind or from a newer release.
func ReadObservations(from io.Reader) (*Observations, error) {
	text := bufio.NewReader(textfile.Decode(from))
	if _, asSaved := savedAt(text); !asSaved {
		return readWholeObservations(text)
	}
	observations, clusters, err := streamObservations(text, func(obs *cluster.Observation) cluster.Observation { return *obs })
	if err != nil {
		return nil, err
	}
	observations.Clusters = clusters
	return observations, nil
}

// AuditSaved is [NewAudit] for the selected clusters of what Save wrote.
// It lets go of each observation once that is diagnosed, which halves the memory that a large fleet needs.
func AuditSaved(from io.Reader, selection inventory.Selection, options AuditOptions) (*Audit, error) {
	text := bufio.NewReader(textfile.Decode(from))
	createdAt, asSaved := savedAt(text)
	if !asSaved {
		observations, err := readWholeObservations(text)
		if err == nil {
			observations, err = observations.Select(selection)
		}
		if err != nil {
			return nil, err
		}
		return NewAudit(observations, options), nil
	}
	observations, diagnosed, err := streamObservations(text, options.diagnoserAt(createdAt))
	if err == nil {
		diagnosed, err = selectSaved(selection, diagnosed, selectsDiagnosed)
	}
	if err != nil {
		return nil, err
	}
	return auditOf(observations, diagnosed), nil
}

func readWholeObservations(from io.Reader) (*Observations, error) {
	whole, _, err := readDocument(from, KindObservations)
	if err != nil {
		return nil, err
	}
	return decode[Observations](whole)
}

var savedHeader = regexp.MustCompile(`^\s*\{\s*"apiVersion":\s*"` + APIVersion + `",\s*"kind":\s*"` + string(KindObservations) +
	`",\s*"digest":\s*"[^"]*",\s*"createdAt":\s*"([^"]*)"`)

// savedAt peeks at the time of observations that begin as Save writes them.
// asSaved is false for any other file, and for one whose keys a tool has sorted. Those are read whole.
func savedAt(text *bufio.Reader) (createdAt time.Time, asSaved bool) {
	head, _ := text.Peek(512)
	match := savedHeader.FindSubmatch(head)
	return createdAt, match != nil && createdAt.UnmarshalText(match[1]) == nil
}

// A savedCluster is one cluster of a file, on its way to the digest and to the caller.
type savedCluster[C cluster.Observation | diagnosedCluster] struct {
	text        []byte
	kept        C
	undecodable error
}

// clustersAtOnce is how many are read before the processors share them.
const clustersAtOnce = 256

// streamObservations returns the document without its clusters, and what keep has made of each. It calls keep concurrently.
func streamObservations[C cluster.Observation | diagnosedCluster](
	from io.Reader, keep func(*cluster.Observation) C,
) (*Observations, []C, error) {
	digest := newClusterDigest()
	kept := []C{}
	// A file that does not match its digest is called damaged, whatever else is wrong with it.
	var undecodable error
	var batch []*savedCluster[C]
	flush := func() error {
		err := decodeClusters(batch, keep)
		for _, c := range batch {
			kept = append(kept, c.kept)
			undecodable = cmp.Or(undecodable, c.undecodable)
			err = cmp.Or(err, digest.add(c.text))
		}
		batch = nil
		return err
	}
	decoder := jsontext.NewDecoder(from)
	rest, listed, err := splitClusters(decoder, func(text []byte) error {
		if batch = append(batch, &savedCluster[C]{text: bytes.Clone(text)}); len(batch) < clustersAtOnce {
			return nil
		}
		return flush()
	})
	switch err = cmp.Or(err, flush()); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, errCutShort
	case err != nil:
		return nil, nil, fmt.Errorf("byte %d: this is not the JSON that muster writes (%w); make the file again", decoder.InputOffset(), err)
	case !listed:
		observations, err := readWholeObservations(bytes.NewReader(rest))
		for i := 0; err == nil && i < len(observations.Clusters); i++ {
			kept = append(kept, keep(&observations.Clusters[i]))
		}
		return observations, kept, err
	}
	var sealed struct{ Digest Digest }
	if sum, err := digest.sum(rest); err != nil || json.Unmarshal(rest, &sealed) != nil || sum != sealed.Digest {
		return nil, nil, errEdited
	}
	observations, err := decode[Observations](rest)
	return observations, kept, cmp.Or(undecodable, err)
}

func decodeClusters[C cluster.Observation | diagnosedCluster](batch []*savedCluster[C], keep func(*cluster.Observation) C) error {
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range batch {
		decoding.Go(func() (err error) {
			if c.text, err = canonicalCluster(c.text); err != nil {
				return err
			}
			var obs *cluster.Observation
			if obs, c.undecodable = decode[cluster.Observation](c.text); obs != nil {
				compact(reflect.ValueOf(obs).Elem())
				c.kept = keep(obs)
			}
			return nil
		})
	}
	return decoding.Wait()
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
