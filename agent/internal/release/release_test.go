package release

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"muster/internal/plan"
)

// programFor is the header of an ELF file, and nothing more.
func programFor(machine elf.Machine) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1}
	copy(header.Ident[:], "\x7fELF\x02\x01\x01")
	text, _ := binary.Append(nil, binary.LittleEndian, header)
	return string(text)
}

func TestAFileShowsItsArchitectureByItsHeaderAndItsVersionByItsName(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"k0s-v1.35.5+k0s.1-amd64", programFor(elf.EM_AARCH64), "v1.35.5+k0s.1 arm64"},
		{"k0s-1.36.3-rc.0+k0s.0", programFor(elf.EM_X86_64), "v1.36.3-rc.0+k0s.0 amd64"},
		{"k0s", programFor(elf.EM_S390), " EM_S390"},
		{"wrapper", "#!/bin/sh", " "},
		{"empty", "", "it is empty, or is no regular file"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		asset, err := Binary(path)
		if got := asset.Version + " " + asset.Arch; err == nil && got != c.want || err != nil && err.Error() != c.want {
			t.Errorf("%s: %q, %v", c.name, got, err)
		}
	}
}

var build = plan.Build{Version: "v1.35.5+k0s.0", Arch: "amd64"}

const (
	binaryPath = "/k0s/v1.35.5%2Bk0s.0/k0s-v1.35.5%2Bk0s.0-amd64"
	sumsPath   = "/k0s/v1.35.5%2Bk0s.0/sha256sums.txt"
)

// mirror publishes the hash of one content, and answers the request for the binary with serve.
func mirror(t *testing.T, published string, serve http.HandlerFunc) (d Downloader, downloads *atomic.Int32) {
	t.Helper()
	downloads = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch path := r.URL.EscapedPath(); {
		case password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case path == sumsPath:
			fmt.Fprintf(w, "%x *k0s-v1.35.5+k0s.0-amd64.sig\n%x *k0s-v1.35.5+k0s.0-amd64\n", sha256.Sum256(nil), sha256.Sum256([]byte(published)))
		case path == binaryPath:
			downloads.Add(1)
			serve(w, r)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	mirror := strings.Replace(server.URL, "//", "//ops:hunter2@", 1) + "/k0s/"
	return Downloader{Mirror: mirror, Folder: t.TempDir(), Begun: func(string) {}}, downloads
}

func sends(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) }
}

func TestABinaryIsDownloadedOnceAndAgainOnlyWhereItIsMissingOrAltered(t *testing.T) {
	k0s := programFor(elf.EM_X86_64)
	d, downloads := mirror(t, k0s, sends(k0s))
	asset := d.Fetch(t.Context(), build)
	again := d.Fetch(t.Context(), build)
	if asset.Problem != "" || again != asset || strings.Contains(asset.URL, "ops") || asset.Size != int64(len(k0s)) {
		t.Fatalf("%+v, and then %+v", asset, again)
	}
	path, err := d.Planned(t.Context(), asset)
	if err != nil || downloads.Load() != 1 {
		t.Fatal(err, downloads.Load())
	}
	if err := os.WriteFile(path, []byte(strings.ToUpper(k0s)+"x"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = d.Planned(t.Context(), asset)
	if content, _ := os.ReadFile(path); err != nil || string(content) != k0s {
		t.Error("the altered file is used:", err)
	}
	asset.SHA256, asset.Name = strings.Repeat("0", 64), "../../other"
	if path, err = d.Planned(t.Context(), asset); err == nil || filepath.Dir(path) != d.Folder {
		t.Error("another file than the plan's is accepted, or lies outside the folder:", path)
	}
}

func TestABadDownloadNamesItsCauseAndNoPassword(t *testing.T) {
	arm := programFor(elf.EM_AARCH64)
	for want, c := range map[string]struct {
		published string
		serve     http.HandlerFunc
		build     plan.Build
	}{
		"and should have":               {"right", sends("wrong"), build},
		"is for arm64":                  {arm, sends(arm), build},
		"has no hash for":               {"", nil, plan.Build{Version: build.Version, Arch: "arm"}},
		"the server answers 404":        {"", nil, plan.Build{Version: "v1.35.99+k0s.0", Arch: "amd64"}},
		"the server has sent nothing":   {"", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, build},
		"unexpected EOF":                {"", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, build},
		"is not safe to take a program": {"", http.RedirectHandler("ftp://127.0.0.1/k0s", http.StatusFound).ServeHTTP, build},
	} {
		d, _ := mirror(t, c.published, c.serve)
		if strings.Contains(want, "sent nothing") {
			d.Stall = time.Second
		}
		problem := d.Fetch(t.Context(), c.build).Problem
		if left, _ := filepath.Glob(d.Folder + "/.*"); !strings.Contains(problem, want) || strings.Contains(problem, "hunter2") || len(left) > 0 {
			t.Errorf("want %q, got %q, and %v are left", want, problem, left)
		}
	}
}

func TestAMirrorMustBeSafeFromTampering(t *testing.T) {
	for mirror, ok := range map[string]bool{
		"": true, "https://mirror.example/k0s": true, "http://127.0.0.1:8080": true, "http://localhost/k0s": true,
		"http://ops:hunter2@mirror.example": false, "mirror.example": false, "https://mirror.example?token=hunter2": false, "file:///k0s": false,
	} {
		if err := CheckMirror(mirror); (err == nil) != ok || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", mirror, err)
		}
	}
}
