package probe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"muster/cluster"
	"muster/hostops/internal/script"
	"muster/hostops/internal/script/scripttest"
)

// unmountedUnder runs mounts.sh with /etc and the kernel's list of mounts in a folder of files.
func unmountedUnder(t *testing.T, files map[string]string, place, setup string) []cluster.Mount {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	moved := strings.NewReplacer("/etc/", root+"/etc/", "/proc/self/mounts", root+"/mounts").Replace(MountsScript)
	mounts := ReadUnmounted(scripttest.Run(t, script.Job{
		Inputs: script.Inputs{"data": place}, Unprivileged: DetectScript + moved + setup + "\nby_lines\nreport_mounts \"$data\"",
	}))
	for i := range mounts {
		mounts[i].ListedIn = strings.TrimPrefix(mounts[i].ListedIn, root)
	}
	return mounts
}

func TestOnlyAListedMountAboveTheDataThatIsNotMountedIsReported(t *testing.T) {
	const fstab, unit = "/etc/fstab", "/etc/systemd/system/big-k0s.mount"
	for name, c := range map[string]struct {
		files map[string]string
		want  []cluster.Mount
	}{
		"no fstab": {},
		"mounted":  {files: map[string]string{fstab: "/dev/b /big/k0s ext4 defaults 0 0\n", "mounts": "/dev/b /big/k0s ext4 rw 0 0\n"}},
		"elsewhere, the root, swap and a comment": {files: map[string]string{
			fstab: "/dev/a / ext4 defaults\n/dev/b /big/k0 ext4 defaults\n/dev/c none swap sw\n  # /dev/d /big ext4 defaults\n", "mounts": "",
		}},
		"tabs, a slash at the end, and no newline": {
			files: map[string]string{fstab: "/dev/b\t/big/k0s/\text4\tnofail", "mounts": "/dev/c /big/k0s-other ext4 rw 0 0\n"},
			want:  []cluster.Mount{{Point: "/big/k0s", ListedIn: fstab}},
		},
		"an automount that has failed": {
			files: map[string]string{fstab: "/dev/b /big/k0s ext4 x-systemd.automount\n", "mounts": "systemd-1 /big/k0s autofs rw 0 0\n"},
			want:  []cluster.Mount{{Point: "/big/k0s", ListedIn: fstab}},
		},
		"a parent with noauto": {
			files: map[string]string{fstab: "//nas/a /big cifs password=secret,noauto 0 0\n", "mounts": ""},
			want:  []cluster.Mount{{Point: "/big", ListedIn: fstab, Manual: true}},
		},
		"a space, mounted": {files: map[string]string{
			fstab: `/dev/b /big/k0s/my\040data ext4 defaults`, "mounts": `/dev/b /big/k0s/my\040data ext4 rw 0 0`,
		}},
		"a space": {
			files: map[string]string{fstab: `/dev/b /big/k0s/my\040data ext4 defaults`, "mounts": ""},
			want:  []cluster.Mount{{Point: "/big/k0s/my data", ListedIn: fstab}},
		},
		"an enabled unit": {
			files: map[string]string{
				unit: "[Mount]\nWhere = /big/k0s\n", "/etc/systemd/system/local-fs.target.wants/big-k0s.mount": "", "mounts": "",
			},
			want: []cluster.Mount{{Point: "/big/k0s", ListedIn: unit}},
		},
	} {
		if diff := cmp.Diff(c.want, unmountedUnder(t, c.files, "/big/k0s/my data/member", "")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestALinkIntoADiskThatIsNotMountedIsFollowed(t *testing.T) {
	link := filepath.Join(t.TempDir(), "k0s")
	if err := os.Symlink("/big/disk/k0s", link); err != nil {
		t.Fatal(err)
	}
	const asBusyBox = `readlink() { [ "$1" != -m ] && command readlink "$@"; }`
	for _, setup := range []string{"", asBusyBox} {
		files := map[string]string{"/etc/fstab": "/dev/b /big/disk ext4 nofail\n", "mounts": ""}
		if mounts := unmountedUnder(t, files, link+"/etcd/member", setup); len(mounts) != 1 {
			t.Errorf("%q gives %v", setup, mounts)
		}
	}
}
