package report

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"strings"

	"muster/cluster"
)

//go:embed *.html
var layouts embed.FS

// writeHTML makes one page that needs no other file and no network.
func writeHTML[P htmlAudit | planView](w io.Writer, name string, content P) error {
	funcs := template.FuncMap{"severity": severityOf, "labels": describeLabels}
	layout, err := template.New(name).Funcs(funcs).ParseFS(layouts, name, "parts.html")
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := layout.Execute(&text, content); err != nil {
		return err
	}
	// The page may be printed to a terminal too.
	out := bufio.NewWriter(w)
	for line := range strings.Lines(text.String()) {
		_, _ = out.WriteString(cluster.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.Flush()
}
