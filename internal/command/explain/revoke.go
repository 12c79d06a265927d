package explain

import (
	"cmp"
	"time"

	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// This file writes the one command that deletes held mirrors now.

// revocationKey keeps the mirrors that are in use out of the command for those that only wait.
type revocationKey struct {
	cluster string
	inUse   bool
}

type revocation struct {
	mirrors  []object.Ref
	earliest time.Time
	command  string
}

func revocationKeyOf(d plan.Decision) revocationKey {
	return revocationKey{cluster: d.Mirror.Cluster, inUse: d.State() == plan.InUse}
}

// noteRevocations takes the decisions that the explanation is about to tell of.
func (x *explainer) noteRevocations(decisions []plan.Decision) {
	x.revocations = map[revocationKey]*revocation{}
	for _, d := range decisions {
		if !d.CanBeRevoked() {
			continue
		}
		key := revocationKeyOf(d)
		r := cmp.Or(x.revocations[key], &revocation{})
		r.mirrors = append(r.mirrors, d.Mirror)
		r.earliest = plan.Earliest(r.earliest, d.Deadline.At)
		x.revocations[key] = r
	}
	for _, r := range x.revocations {
		r.command = kubectl.Delete(r.mirrors)
	}
}

// revocationCause gives all held mirrors the earliest of their deadlines, so that they make one finding.
func (x *explainer) revocationCause(d plan.Decision) plan.Cause {
	r := x.revocations[revocationKeyOf(d)]
	if r == nil {
		return d.Explain().Revoking(kubectl.Delete([]object.Ref{d.Mirror}))
	}
	d.Deadline.At = r.earliest
	return d.Explain().Revoking(r.command)
}
