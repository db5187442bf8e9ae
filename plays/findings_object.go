package plays

import (
	"fmt"

	"muster/cluster"
)

func (r *roll) objectFindings() []Finding {
	var found []Finding
	for _, m := range r.members {
		if code := r.objectVerdict(m); code != "" {
			found = append(found, r.memberFinding(code, m, r.describeObject(code, m)))
		}
	}
	for _, o := range r.objects() {
		switch r.strayVerdict(o) {
		case CRDuplicate:
			found = append(found, r.duplicate(o))
		case CROrphaned:
			found = append(found, r.orphan(o))
		default:
		}
	}
	return found
}

func (r *roll) describeObject(code Code, m *member) string {
	name := m.objectName()
	switch code {
	case CRIDMismatch:
		o, _ := r.mistakenObject(m)
		return fmt.Sprintf("object %s holds the ID %s", o.Name, o.MemberID)
	case CRMissing:
		return fmt.Sprintf("there is no object %s", name)
	case CRStatusNeverWritten:
		return fmt.Sprintf("object %s has no Joined condition", name)
	case CorruptedRemoval:
		return fmt.Sprintf("object %s says that the member has left, but it still votes", name)
	case LeavePending:
		return fmt.Sprintf("object %s has spec.leave set, and k0s has not carried that out", name)
	default:
		return fmt.Sprintf("object %s says that the member is not joined, but it votes and was never asked to leave", name)
	}
}

func (r *roll) duplicate(o cluster.Object) Finding {
	m := r.member(o.MemberID)
	f := r.memberFinding(CRDuplicate, m, fmt.Sprintf("object %s, under an old name, holds this member's ID", o.Name))
	if o.Leave {
		f.Severity = Critical
		f.Message += " and has spec.leave set: k0s may remove the live member"
	}
	return f
}

func (r *roll) orphan(o cluster.Object) Finding {
	if o.MemberID == 0 {
		f := r.finding(CROrphaned, o.Name, fmt.Sprintf("object %s has no status, and no member has that name", o.Name))
		f.Command = ""
		f.Remedy = "A controller may be about to write it, so muster leaves it. If none is joining, delete it with kubectl."
		return f
	}
	message := fmt.Sprintf("object %s holds the ID %s, which is not in etcd", o.Name, o.MemberID)
	if o.Joined == cluster.ConditionTrue {
		message += ", and still says Joined"
	}
	return r.finding(CROrphaned, o.Name, message)
}
