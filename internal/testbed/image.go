package testbed

import (
	_ "embed"
	"encoding/json"
	"os/exec"
	"runtime"
)

//go:embed image.sh
var imageScript string

// Image puts programs together as a container image, since the testbed reaches no
// registry. It returns the path of the archive, which every host can read.
func (s *Site) Image(tags []string, programs ...string) string {
	s.tb.Helper()
	archive := s.Path("image.tar")
	names, err := json.Marshal(tags)
	if err == nil {
		args := []string{"-c", imageScript, "image", archive, runtime.GOARCH, string(names), systemDir() + "/bin/busybox"}
		_, err = output(exec.Command("sh", append(args, programs...)...))
	}
	if err != nil {
		s.tb.Fatal(err)
	}
	return archive
}
