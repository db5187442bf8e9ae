package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"strconv"
	"strings"
	"time"

	"muster/agent"
	"muster/cluster"
	"muster/plays"
)

//go:embed audit.html
var auditPage string

type htmlPage struct {
	Time, Summary string
	Bands         []htmlBand
	Clusters      []htmlCluster
}

// An htmlBand is the clusters that can take the same number of failures.
type htmlBand struct {
	Title, Class string
	Clusters     []htmlCluster
}

type htmlCluster struct {
	plays.Diagnosis
	Anchor, Class, Band, Headline, Worst, Next string
	Open                                       bool
	MemberRows                                 [][]string
}

func auditHTML(w io.Writer, audit *agent.Audit, options Options) error {
	page := htmlPage{Time: audit.CreatedAt.Format(time.RFC3339), Summary: tally(audit)}
	for i, c := range byTolerance(audit) {
		s := standingOf(c)
		item := htmlCluster{
			Diagnosis: c, Anchor: "c" + strconv.Itoa(i), Band: s.phrase(), Headline: headline(c), Worst: cmp.Or(string(worst(c)), "none"),
			Class: cmp.Or(map[standing]string{quorumLost: "lost", toleranceUnknown: "unknown", 0: "none",
				1: "one", noEtcd: "unknown", externalEtcd: "unknown"}[s], "more"),
			Next: nextCommand(c, options.Flags), Open: worst(c) == plays.Critical, MemberRows: memberRows(c),
		}
		if n := len(page.Bands); n == 0 || page.Bands[n-1].Title != item.Band {
			page.Bands = append(page.Bands, htmlBand{Title: item.Band, Class: item.Class})
		}
		band := &page.Bands[len(page.Bands)-1]
		band.Clusters, page.Clusters = append(band.Clusters, item), append(page.Clusters, item)
	}
	layout, err := template.New("audit").Funcs(template.FuncMap{"severity": severityOf, "labels": describeLabels}).Parse(auditPage)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := layout.Execute(&text, page); err != nil {
		return err
	}
	// The page may be printed to a terminal too.
	lines := strings.Split(text.String(), "\n")
	for i := range lines {
		lines[i] = cluster.Printable(lines[i])
	}
	_, err = io.WriteString(w, strings.Join(lines, "\n"))
	return err
}
