package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"muster/internal/store/storetest"
)

const testPlace = "s3://" + storetest.Bucket + "/fleet"

func open(t *testing.T, place Place) Store {
	t.Helper()
	s, err := Open(place, Options{Timeout: 10 * time.Second, firstPause: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func put(t *testing.T, s Store, name string, content []byte) error {
	t.Helper()
	part, err := s.NewPart(func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer part.Discard()
	return s.Put(t.Context(), name, part)
}

func get(t *testing.T, s Store, name string) (content []byte, err error) {
	t.Helper()
	err = s.Read(t.Context(), name, func(r io.Reader) error {
		// As a parser would, this has its own name for a broken stream.
		if content, err = io.ReadAll(r); err != nil {
			return errors.New("it is cut short")
		}
		return nil
	})
	return content, err
}

func names(t *testing.T, s Store, prefix string) (names []string) {
	t.Helper()
	objects, err := s.List(t.Context(), prefix)
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		names = append(names, o.Name)
	}
	return names
}

func expectError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("want %q, got %v", phrase, err)
	} else if strings.Contains(err.Error(), storetest.SecretKey) || strings.Contains(err.Error(), storetest.AccessKey) {
		t.Errorf("a credential is in %q", err)
	}
}

func TestAFolderAndABucketBehaveAlike(t *testing.T) {
	storetest.Start(t)
	for _, place := range []Place{Place(filepath.Join(t.TempDir(), "new")), testPlace} {
		s := open(t, place)
		if err := s.Prepare(t.Context(), func(string) bool { return true }); err != nil {
			t.Fatal(err)
		}
		// A cluster's name is escaped as in a URL, and must not be unescaped on its way.
		files := map[string][]byte{"a%2Fb+c": []byte("small"), "empty": {}, "large": noise(chunkSize + 1)}
		for name, content := range files {
			if err := put(t, s, name, content); err != nil {
				t.Fatal(name, err)
			}
			if err := put(t, s, name, []byte("other")); !errors.Is(err, fs.ErrExist) {
				t.Errorf("%s was overwritten: %v", s.Path(name), err)
			}
			var got []byte
			err := ReadFile(t.Context(), s.Path(name), Options{}, func(r io.Reader) (err error) {
				got, err = io.ReadAll(r)
				return err
			})
			if err != nil || !bytes.Equal(got, content) {
				t.Errorf("%s has %d bytes: %v", s.Path(name), len(got), err)
			}
		}
		if got := names(t, s, "a%2F"); !slices.Equal(got, []string{"a%2Fb+c"}) {
			t.Errorf("%s has %q with that prefix", place, got)
		}
		if err := s.Delete(t.Context(), "never-there", "large"); err != nil {
			t.Error(err)
		}
		if _, err := get(t, s, "large"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", place, err)
		}
		if got := names(t, s, ""); !slices.Equal(got, []string{"a%2Fb+c", "empty"}) {
			t.Errorf("%s has %q", place, got)
		}
	}
}

func TestAFolderLosesOnlyThePartsThatWereAbandoned(t *testing.T) {
	folder := t.TempDir()
	for name, age := range map[string]time.Duration{".muster-1.part": 25 * time.Hour, ".muster-2.part": time.Hour, "notes": 99 * time.Hour} {
		path, then := filepath.Join(folder, name), time.Now().Add(-age)
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, then, then)); err != nil {
			t.Fatal(err)
		}
	}
	s := open(t, Place(folder))
	if err := s.Prepare(t.Context(), nil); err != nil || !slices.Equal(names(t, s, ""), []string{".muster-2.part", "notes"}) {
		t.Error(names(t, s, ""), err)
	}
}

func TestAListingHasEveryPageAndNothingOfAnotherPrefix(t *testing.T) {
	server := storetest.Start(t)
	for i := range 2500 {
		server.Put(fmt.Sprintf("fleet/%04d", i), nil)
	}
	for _, key := range []string{"fleet-2/a", "fleet/deeper/a", "fleet/", "a"} {
		server.Put(key, nil)
	}
	for _, place := range []Place{testPlace, testPlace + "/", "s3://backups//fleet//"} {
		if got := names(t, open(t, place), ""); len(got) != 2500 || got[2499] != "2499" {
			t.Errorf("%s has %d files", place, len(got))
		}
	}
	if got := names(t, open(t, "s3://backups"), ""); !slices.Equal(got, []string{"a"}) {
		t.Errorf("the bucket itself has %q", got)
	}
}

func TestABadPlaceIsRefusedWithoutARequest(t *testing.T) {
	server := storetest.Start(t)
	for place, want := range map[Place]string{
		"s3://": "not the name of a bucket", "s3:///fleet": "not the name of a bucket", "s3://localhost:9000/backups": "AWS_ENDPOINT_URL",
		"s3://backups/a/../b": "does not resolve",
		"s3://" + storetest.AccessKey + ":" + storetest.SecretKey + "/x@backups/a": "has credentials in it",
	} {
		_, err := Open(place, Options{})
		expectError(t, err, want)
		_, err = Abs(string(place))
		expectError(t, err, want)
	}
	for _, path := range []string{"s3://backups", testPlace + "/"} {
		expectError(t, ReadFile(t.Context(), path, Options{}, nil), "no file in it")
	}
	if requests := server.Requests(); len(requests) > 0 {
		t.Error(requests)
	}
}
