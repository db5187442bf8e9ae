package report

import (
	"cmp"
	"io"
	"strconv"

	"muster/agent"
	"muster/internal/plan"
	"muster/plays"
)

type htmlAudit struct {
	Time, Summary string
	Readiness     *readiness
	Bands         []htmlBand
	Clusters      []htmlCluster
	PageSize      int
}

// htmlPageSize is how many clusters are shown at a time.
const htmlPageSize = 200

// An htmlBand is the clusters that can take the same number of failures.
type htmlBand struct {
	Title, Class string
	Clusters     []htmlCluster
}

type htmlCluster struct {
	plays.Diagnosis
	Anchor, Class, Band, Headline, Worst, Next string
	Open                                       bool
	// Deferred is set on a cluster that is shown only when it is asked for.
	Deferred                   bool
	MemberRows, ControllerRows [][]string
}

// cssClass names the class in audit.html that colours a band.
func cssClass(t tolerance) string {
	switch t {
	case quorumLost:
		return "lost"
	case toleranceUnknown, noEtcd, externalEtcd:
		return "unknown"
	case 0:
		return "none"
	case 1:
		return "one"
	}
	return "more"
}

func auditHTML(w io.Writer, audit *agent.Audit, options Options) error {
	page := htmlAudit{Time: describeTime(audit.CreatedAt), Summary: tally(audit), Readiness: readinessOf(audit), PageSize: htmlPageSize}
	for i, c := range byTolerance(audit) {
		item := htmlCluster{
			Diagnosis:      c,
			Anchor:         "c" + strconv.Itoa(i),
			Class:          cssClass(clusterTolerance(c)),
			Band:           clusterTolerance(c).phrase(),
			Headline:       headline(c),
			Worst:          cmp.Or(string(worst(c)), "none"),
			Next:           nextCommand(c, options.Flags),
			Open:           worst(c) == plan.Critical,
			Deferred:       i >= htmlPageSize,
			MemberRows:     memberRows(c),
			ControllerRows: append([][]string{controllerTitles}, controllerRows(c)...),
		}
		if n := len(page.Bands); n == 0 || page.Bands[n-1].Title != item.Band {
			page.Bands = append(page.Bands, htmlBand{Title: item.Band, Class: item.Class})
		}
		band := &page.Bands[len(page.Bands)-1]
		band.Clusters = append(band.Clusters, item)
		page.Clusters = append(page.Clusters, item)
	}
	return writeHTML(w, "audit.html", page)
}
