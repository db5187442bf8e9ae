package plays

import (
	"muster/cluster"
	"muster/plays/internal/view"
)

// APIGrace is how long an API server may take to become ready.
const APIGrace = view.APIGrace

// APIInDoubt reports whether the host's API server is not ready, and nothing says why.
func APIInDoubt(h cluster.Host) bool { return view.APIFails(&h) && view.CauseOf(&h) == view.NotFailing }

// APIStarting is [APIInDoubt] for one that has not had its [APIGrace] yet.
func APIStarting(h cluster.Host) bool { return APIInDoubt(h) && view.APIIsNew(&h) }
