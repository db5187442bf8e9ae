package backup

import (
	"archive/tar"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

func TestAFileKeepsOutWhomeverItsFoldersKeptOut(t *testing.T) {
	for _, c := range []struct{ file, folders, want string }{
		{"644:root:root", "755:api:api 751:root:root", "644:root:root"},
		{"644:root:root", "755:root:root 700:root:root", "600:root:root"},
		{"644:root:root", "700:api:root", "600:api:root"},
		{"644:root:root", "700:UNKNOWN:UNKNOWN", "600:root:root"},
		{"664:root:root", "2750:root:api", "640:root:api"},
		{"644:root:root", "750:root:api 700:root:root", "600:root:api"},
		{"640:root:api", "700:api:root", "600:api:api"},
		{"600:api:root", "750:admin:api", "600:api:root"},
		{"640:root:api", "750:admin:staff", "640:root:api"},
	} {
		var folders []folder
		for text := range strings.FieldsSeq(c.folders) {
			d, _ := parseFolder(text)
			folders = append(folders, d)
		}
		own, _ := parseFolder(c.file)
		file := &File{Mode: own.mode, Owner: own.owner, Group: own.group, Data: []byte("token,user,1")}
		if f := file.within(folders); fmt.Sprintf("%o:%s:%s", f.Mode, f.Owner, f.Group) != c.want {
			t.Errorf("%s in %s gives %o:%s:%s, want %s", c.file, c.folders, f.Mode, f.Owner, f.Group, c.want)
		}
	}
	const certificate = "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n"
	for data, isOpen := range map[string]bool{certificate + certificate: true, certificate + "password: a\n": false} {
		if f := (&File{Mode: 0o644, Data: []byte(data)}).within([]folder{{mode: 0o700}}); (f.Mode == 0o644) != isOpen {
			t.Errorf("%q has the mode %o", data, f.Mode)
		}
	}
}

func TestAListingHasTheFoldersInWhichEachFileReallyLies(t *testing.T) {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"open": 0o755, "closed": 0o710} {
		at := filepath.Join(dir, name)
		must(t, os.Mkdir(at, 0o700), os.Chmod(at, mode), os.WriteFile(at+"/a", nil, 0o600), os.WriteFile(at+"/z", nil, 0o600))
	}
	must(t, os.Symlink("../closed/a", dir+"/open/link"), os.Symlink("../closed", dir+"/open/linked"))
	found := scripttest.Run(t, script.Job{
		Inputs:       script.Inputs{"files": dir + "/closed/a", "folders": dir + "/open"},
		Privileged:   filesScript + "ask list list_files",
		Unprivileged: scripttest.WithoutSudo,
	})
	listed := parseListing(string(found["list"].Stdout))
	for name, want := range map[string]os.FileMode{
		"closed/a": 0o710, "open/a": 0o755, "open/link": 0o710, "open/linked/z": 0o710, "open/z": 0o755,
	} {
		if folders := listed[filepath.Join(dir, name)]; len(folders) < 3 || folders[0].mode != want {
			t.Errorf("%s lies in %v", name, folders)
		}
	}
}

func TestAClosedFolderInAnArchiveOfK0sClosesItsFiles(t *testing.T) {
	c := newCollector()
	for name, header := range map[string]*tar.Header{
		"shop": {Typeflag: tar.TypeDir, Mode: 0o700}, "shop/db/secret.yaml": {Typeflag: tar.TypeReg, Mode: 0o644},
		"open.yaml": {Typeflag: tar.TypeReg, Mode: 0o644},
	} {
		must(t, c.take(name, header, strings.NewReader("")))
	}
	if files := c.all(); files["shop/db/secret.yaml"].Mode != 0o600 || files["open.yaml"].Mode != 0o644 {
		t.Error(files["shop/db/secret.yaml"], files["open.yaml"])
	}
}
