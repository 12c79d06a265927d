package wait

import (
	"maps"
	"slices"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// verdict adds up one look at the copies of a source. It makes no request.
type verdict struct {
	source        object.Ref
	sourceMissing bool
	// current says, for the source and each copy that counts, whether it holds the present content.
	current map[object.Ref]bool
	behind  []plan.Decision
	// accounts still lack the pull secret.
	accounts []pullsecret.Decision
	// unreached says, by name, why each of the source's clusters has not been seen.
	unreached map[string]string
	// confirmed is set if a live read after the look has found the source unchanged.
	confirmed bool
}

func newVerdict(source object.Ref, missing bool) *verdict {
	return &verdict{source: source, sourceMissing: missing, current: map[object.Ref]bool{source: true}}
}

// addMirror must get each link of a chain before the mirrors of that link.
func (v *verdict) addMirror(d plan.Decision) {
	if i := slices.IndexFunc(d.Rivals, func(rival plan.Status) bool { return rival.Source == v.source }); i >= 0 {
		d = plan.Decision{Status: d.Rivals[i]}
	}
	linkIsCurrent, linkCounts := v.current[d.Source]
	if !linkCounts || !isAwaited(d) {
		return
	}
	v.current[d.Mirror] = linkIsCurrent && matchesItsSource(d)
	if !v.current[d.Mirror] {
		v.behind = append(v.behind, d)
	}
}

// addAccount takes an account that needs a patch. A pull secret has not arrived until pods get it.
func (v *verdict) addAccount(d pullsecret.Decision) {
	if d.Source == v.source && !d.Detaches {
		v.accounts = append(v.accounts, d)
	}
}

// isAwaited leaves out a direct mirror that has never had the data and will not get it, such as a tenant's broken stub.
func isAwaited(d plan.Decision) bool {
	if d.Current == nil {
		return d.State().Counts()
	}
	// A stub that was made with the right data has never needed a write, and so has no mark.
	seeded := d.Permission.Answer == rules.Yes && d.Current.Body != nil && d.Current.Body.Size > 0
	isServed := d.State() == plan.InSync || d.State().Summary() == plan.Pending
	return !d.Unrelated() && (d.Current.Filled() || seeded || isServed)
}

func matchesItsSource(d plan.Decision) bool {
	return d.State() == plan.InSync || d.UpToDate() == rules.Yes
}

func (v *verdict) nothingIsBehind() bool {
	return !v.sourceMissing && len(v.behind)+len(v.accounts)+len(v.unreached) == 0
}

func (v *verdict) arrived() bool { return v.nothingIsBehind() && v.confirmed }

// count is the Arrival without its stragglers.
func (v *verdict) count() *Arrival {
	mirrors := len(v.current) - 1
	return &Arrival{
		Ref:        v.source,
		Arrived:    v.arrived(),
		Missing:    v.sourceMissing,
		Current:    mirrors - len(v.behind),
		Mirrors:    mirrors,
		Stragglers: []Straggler{},
	}
}

func (v *verdict) arrival(failures survey.Failures) *Arrival {
	a := v.count()
	add := func(ref object.Ref, state plan.State, cause plan.Cause) {
		if failure, failing := failures[ref]; failing {
			state = plan.Failing
			cause = plan.CauseOf(failure)
		}
		a.Stragglers = append(a.Stragglers, Straggler{Ref: ref, State: state, Cause: cause})
	}
	for _, cluster := range slices.Sorted(maps.Keys(v.unreached)) {
		everywhere := object.Ref{Cluster: cluster, Kind: v.source.Kind, Namespace: "*", Name: v.source.Name}
		add(everywhere, plan.Unknown, plan.Cause{Why: v.unreached[cluster]})
	}
	for _, d := range v.behind {
		state, cause := whyBehind(d)
		add(d.Mirror, state, cause)
	}
	for _, d := range v.accounts {
		add(d.Mirror, plan.Pending, writeIsDue(d.Explain().Why))
	}
	return a
}

func whyBehind(d plan.Decision) (plan.State, plan.Cause) {
	switch {
	case matchesItsSource(d):
		return plan.Pending, plan.Cause{Why: plan.LinkBehind(d.Source).Why}
	case d.Action != plan.None && d.Withheld.Action == plan.None:
		return plan.Pending, writeIsDue(d.WhyChanged())
	case d.State() == plan.Held, d.State() == plan.Kept, d.State() == plan.InUse:
		cause := d.Explain()
		cause.Fix = "" // The fix is about keeping the mirror, and not about its content.
		return plan.Held, cause
	case d.State() == plan.Frozen, d.Reason == plan.PullsOutOfScope:
		return plan.Frozen, d.Explain()
	default:
		return plan.Blocked, d.Explain()
	}
}

func writeIsDue(why string) plan.Cause {
	return plan.Cause{Why: why, Fix: "check that the controller is running"}
}
