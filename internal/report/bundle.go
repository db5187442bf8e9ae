package report

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"muster/agent"
	"muster/cluster"
)

// Bundle writes a gzipped tar archive for support. evidence is from [agent.Agent.Evidence].
func Bundle(w io.Writer, observations *agent.Observations, audit *agent.Audit, evidence map[string]string) error {
	var saved, asJSON, asText bytes.Buffer
	err := errors.Join(observations.Save(&saved), writeJSON(&asJSON, audit), auditTable(&asText, audit, Options{All: true}))
	files := map[string]string{"observations.json": saved.String(), "audit.json": asJSON.String(), "report.txt": asText.String()}
	for name, text := range evidence {
		// These files will be printed to a terminal, so their control characters are escaped.
		lines := strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
		for i := range lines {
			lines[i] = cluster.Printable(lines[i])
		}
		files["hosts/"+name] = strings.Join(lines, "\n")
	}
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: "muster-bundle/" + name, Mode: 0o600, Size: int64(len(files[name])), ModTime: audit.CreatedAt}
		if err == nil {
			err = archive.WriteHeader(header)
		}
		if err == nil {
			_, err = io.WriteString(archive, files[name])
		}
	}
	return errors.Join(err, archive.Close(), zipped.Close())
}
