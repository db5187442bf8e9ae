package agent

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"muster/cluster"
	"muster/internal/textfile"
)

// APIVersion is the version of every document that this release writes.
const APIVersion = "muster/v1"

const maxDocumentBytes = 512 << 20

// Kind is what a document holds.
type Kind string

// The kinds of document.
const (
	KindInventory    Kind = "Inventory"
	KindObservations Kind = "Observations"
	KindAudit        Kind = "Audit"
	KindPlan         Kind = "Plan"
	KindResult       Kind = "Result"
	KindWhatIf       Kind = "WhatIf"
	KindChanges      Kind = "Changes"
	KindJournalEntry Kind = "JournalEntry"
	KindHistory      Kind = "History"
	KindBackups      Kind = "Backups"
	KindBackupRecord Kind = "BackupRecord"
	KindBackupList   Kind = "BackupList"
	KindPruning      Kind = "Pruning"
	KindDrill        Kind = "Drill"
)

// howToGet is the fix for a file that is not of this kind.
func (k Kind) howToGet() string {
	writers := map[Kind]string{KindObservations: "audit --save", KindPlan: "plan --out", KindAudit: "audit -o json"}
	return fmt.Sprintf("give a file of kind %s, from `muster %s`", k, writers[k])
}

// Header begins every document.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       Kind   `json:"kind"`
}

func header(kind Kind) Header { return Header{APIVersion, kind} }

// Digest is "sha256:" and the hash of a document's content, its time and its maker aside.
// It shows that a document has not changed; it does not say who made it.
type Digest string

// digestOf hashes the JSON itself, with keys sorted and spaces dropped, so that
// it does not depend on how a later release lays out its types.
func digestOf(document []byte) (Digest, error) {
	sorted, err := canonical(document, unsealedKeys()...)
	sum := sha256.Sum256(sorted)
	return Digest("sha256:" + hex.EncodeToString(sum[:])), err
}

func unsealedKeys() []string { return []string{"digest", "createdAt", "createdBy", "musterVersion"} }

// canonical writes an object with its keys sorted, no spaces, and a last newline.
func canonical(object []byte, without ...string) ([]byte, error) {
	var content map[string]any
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	if err := decoder.Decode(&content); err != nil {
		return nil, err
	}
	for _, key := range without {
		delete(content, key)
	}
	sorted, err := json.Marshal(content)
	return append(sorted, '\n'), err
}

func seal(plan *Plan) (Digest, error) {
	text, err := json.Marshal(plan)
	if err != nil {
		return "", err
	}
	return digestOf(text)
}

func readText(from io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(textfile.Decode(from), maxDocumentBytes))
}

func isText(text []byte) bool { return utf8.Valid(text) && !bytes.ContainsRune(text, 0) }

var (
	errCutShort = errors.New("the file is cut short; copy it again")
	errEdited   = errors.New("the file does not match its digest, so it was edited or damaged; make it again")
)

// readDocument returns a document's text and kind, if it is whole, of this
// version and of a wanted kind.
func readDocument(from io.Reader, wanted ...Kind) ([]byte, Kind, error) {
	text, err := readText(from)
	if err != nil {
		return nil, "", err
	}
	var found struct {
		Header
		Digest Digest `json:"digest"`
	}
	err = json.Unmarshal(text, &found)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, "", errors.New("the file is empty; make it again")
	case isSyntax && syntax.Offset >= int64(len(text)):
		return nil, "", errCutShort
	case !isText(text):
		line := 1 + slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !isText(line) })
		return nil, "", fmt.Errorf("line %d is not text; give the JSON that muster wrote, and %s", line, textfile.Fix)
	case isSyntax:
		return nil, "", fmt.Errorf("line %d: this is not the JSON that muster writes (%w); %s",
			1+bytes.Count(text[:syntax.Offset], []byte("\n")), err, wanted[0].howToGet())
	case err != nil || !bytes.HasPrefix([]byte(found.APIVersion), []byte("muster/")):
		return nil, "", fmt.Errorf("muster did not write this file; %s", wanted[0].howToGet())
	case found.APIVersion != APIVersion:
		return nil, "", fmt.Errorf("the file has version %q, and this muster reads %s; upgrade muster",
			found.APIVersion, APIVersion)
	case !slices.Contains(wanted, found.Kind):
		return nil, "", fmt.Errorf("the file is of kind %q; %s", found.Kind, wanted[0].howToGet())
	case found.Kind == KindAudit:
		return text, found.Kind, nil
	}
	if digest, err := digestOf(text); err != nil || digest != found.Digest {
		return nil, "", errEdited
	}
	return text, found.Kind, nil
}

// decode refuses fields that it does not know: in a plan, one may be a
// condition that this release would not keep.
func decode[D Plan | Observations | Audit | cluster.Observation](text []byte) (*D, error) {
	document := new(D)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(document); err != nil {
		return nil, fmt.Errorf("%w; if a newer muster wrote the file, upgrade", err)
	}
	return document, nil
}
