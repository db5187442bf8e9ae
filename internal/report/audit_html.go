package report

import (
	"cmp"
	"io"
	"strconv"

	"muster/agent"
	"muster/plays"
)

type htmlAudit struct {
	Time, Summary string
	Readiness     *readiness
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
	MemberRows, ControllerRows                 [][]string
}

func auditHTML(w io.Writer, audit *agent.Audit, options Options) error {
	page := htmlAudit{Time: describeTime(audit.CreatedAt), Summary: tally(audit), Readiness: readinessOf(audit)}
	for i, c := range byTolerance(audit) {
		s := standingOf(c)
		item := htmlCluster{
			Diagnosis: c, Anchor: "c" + strconv.Itoa(i), Band: s.phrase(), Headline: headline(c), Worst: cmp.Or(string(worst(c)), "none"),
			Class: cmp.Or(map[standing]string{quorumLost: "lost", toleranceUnknown: "unknown", 0: "none",
				1: "one", noEtcd: "unknown", externalEtcd: "unknown"}[s], "more"),
			Next: nextCommand(c, options.Flags), Open: worst(c) == plays.Critical, MemberRows: memberRows(c),
			ControllerRows: append([][]string{controllerTitles}, controllerRows(c)...),
		}
		if n := len(page.Bands); n == 0 || page.Bands[n-1].Title != item.Band {
			page.Bands = append(page.Bands, htmlBand{Title: item.Band, Class: item.Class})
		}
		band := &page.Bands[len(page.Bands)-1]
		band.Clusters, page.Clusters = append(band.Clusters, item), append(page.Clusters, item)
	}
	return writeHTML(w, "audit.html", page)
}
