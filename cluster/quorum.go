package cluster

// Tally counts a cluster's voters. Learners are in neither number.
type Tally struct {
	Voters  int `json:"voters"`
	Healthy int `json:"healthy"`
}

// Quorum is the number of votes that a decision needs.
func (t Tally) Quorum() int { return t.Voters/2 + 1 }

// Margin is how many more voters may fail. Below zero, quorum is lost.
func (t Tally) Margin() int { return t.Healthy - t.Quorum() }

// HasQuorum reports whether the healthy voters are a majority.
func (t Tally) HasQuorum() bool { return t.Margin() >= 0 }

// Stopped is the tally while a voter of the given health is down.
func (t Tally) Stopped(voter Health) Tally {
	if voter == Healthy {
		t.Healthy--
	}
	return t
}

// Removed is the tally once a voter of the given health has left.
func (t Tally) Removed(voter Health) Tally {
	t = t.Stopped(voter)
	t.Voters--
	return t
}
