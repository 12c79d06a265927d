package wait

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// verdict adds up one look at the copies of a source. It makes no request.
//
// The content has arrived once every object that holds the source's data, or should hold it, has the present value.
type verdict struct {
	hub plan.World
	ref object.Ref
	// source is nil if it does not exist.
	source        *plan.Object
	ignoreRevoked bool
	wave          oneWave

	// links has the source, and each copy from which others may pull.
	links            map[object.Ref]link
	mirrors, current int
	stragglers       []Straggler
	problems         []survey.Problem
	// holders are the source, and the copies that are current.
	holders []*plan.Object
	// pods is nil unless the holders' pods have been looked at.
	pods *podVerdict
	// decisions and accounts are what may be waiting for a write that the API server refuses.
	decisions []plan.Decision
	accounts  []pullsecret.Decision

	// pushed is set once the source is found to want an automatic mirror anywhere.
	pushed, lacksCluster bool
	// confirmed is set if a live read after the look has found the source unchanged.
	confirmed bool
}

// link is how a copy stands, for the mirrors that pull from it.
type link struct {
	// awaited is unset for a copy that neither holds the data nor should.
	awaited, current bool
}

// mirror is a name that the source, or a copy of the source, has or wants.
type mirror struct {
	// decision is what the controller would do.
	decision plan.Decision
	// comparison is of the object that is there with the source that it names. It is zero if no mirror is there.
	comparison plan.Decision
}

func newVerdict(hub plan.World, ref object.Ref, source *plan.Object, ignoreRevoked bool, wave oneWave) *verdict {
	v := &verdict{hub: hub, ref: ref, source: source, ignoreRevoked: ignoreRevoked, wave: wave}
	v.links = map[object.Ref]link{ref: {awaited: true, current: true}}
	v.addProblemsOf(ref)
	if source != nil && wave.holds(ref) {
		v.holders = append(v.holders, source)
	}
	return v
}

// addProblemsOf takes a source, or a link. Any mistake there may be why a mirror or a key is missing.
func (v *verdict) addProblemsOf(ref object.Ref) {
	for _, found := range survey.Problems(v.hub, ref, nil) {
		if found.Ref == ref && found.Reason != problem.ReasonMetadataWithheld {
			v.problems = append(v.problems, found)
		}
	}
}

// addMirror must get each link of a chain before the mirrors of that link.
func (v *verdict) addMirror(m mirror) {
	d := m.decision
	if v.wave.leavesOut(d, v.ref) {
		return
	}
	if i := slices.IndexFunc(d.Rivals, func(rival plan.Status) bool { return rival.Source == v.ref }); i >= 0 {
		if v.wave.number == 0 { // Such a name CannotBeFilled.
			v.addUnmade(plan.Decision{Status: d.Rivals[i]})
		}
		return
	}
	from, isCopy := v.links[m.comparison.Source]
	switch {
	case isCopy && m.comparison.Current != nil:
		v.addCopy(m, from)
	case d.Source == v.ref && d.State().Counts():
		v.addUnmade(d)
	}
}

// addEarlierLink takes the source if that is a mirror, and each mirror before it.
func (v *verdict) addEarlierLink(m mirror) {
	follows := m.comparison.Permission.Answer == rules.Yes && m.comparison.UpToDate() == rules.Yes
	if !follows || m.decision.Reason == plan.InCycle {
		v.addBehind(m.decision)
	}
}

// addUnmade takes a name that the source wants, and has not got.
func (v *verdict) addUnmade(d plan.Decision) {
	v.pushed = true
	v.mirrors++
	v.addBehind(d)
}

func (v *verdict) addCopy(m mirror, from link) {
	c := m.comparison
	if v.ignoreRevoked && c.Permission.Answer == rules.No {
		return
	}
	v.pushed = v.pushed || v.isWanted(c)
	if !m.holdsData() && (!from.awaited || !m.shouldHoldData()) {
		v.links[c.Mirror] = link{}
		return
	}
	v.mirrors++
	if c.Current.Rules.Shares() {
		v.addProblemsOf(c.Mirror)
	}

	missingKey := c.MappingProblem()
	leftovers := c.LeftoverKeys(v.source)
	matches := m.decision.State() == plan.InSync || c.UpToDate() == rules.Yes
	v.links[c.Mirror] = link{awaited: true, current: matches && missingKey.IsZero() && from.current}
	switch {
	case !matches:
		v.addBehind(m.decision)
	case !missingKey.IsZero():
		v.addStraggler(c.Mirror, plan.Blocked, plan.CauseOf(missingKey))
	case len(leftovers) > 0:
		v.addStraggler(c.Mirror, plan.Unknown, mayBeOld(leftovers))
	case !from.current:
		v.addStraggler(c.Mirror, plan.Pending, plan.Cause{Why: plan.LinkBehind(c.Source).Why})
	default:
		v.current++
		v.holders = append(v.holders, c.Current)
	}
}

// isWanted reports whether the source wants an automatic mirror under a name, which a stub may have taken.
func (v *verdict) isWanted(c plan.Decision) bool {
	if c.Automatic {
		return c.Permission.Answer == rules.Yes
	}
	ns := v.hub.Target.Namespace(c.Mirror.Namespace)
	return v.source != nil && plan.Wants(v.source, c.Mirror, ns).Answer == rules.Yes
}

// holdsData is false for a stub that has only placeholders, and for an object that cert-manager has since filled.
func (m mirror) holdsData() bool {
	o := m.comparison.Current
	return !o.Issued && !o.IsBackup() && len(o.MirroredKeys()) > 0
}

// shouldHoldData is false for a mirror that its source refuses, so that a tenant's empty stub fails nobody's job.
func (m mirror) shouldHoldData() bool {
	inScope := m.decision.State().Counts() && m.decision.BarredBy == ""
	return inScope && m.comparison.Permission.Answer == rules.Yes && !m.comparison.Current.IsBackup()
}

// addOrphan must get each orphan before addMirror gets the mirrors of that orphan.
func (v *verdict) addOrphan(o survey.Orphan) {
	if v.ignoreRevoked && o.IsRevoked(v.hub, v.source) || !v.wave.holds(o.Ref) {
		return
	}
	v.mirrors++
	v.links[o.Ref] = link{awaited: true, current: o.Current}
	switch {
	case o.Current:
		v.current++
		v.holders = append(v.holders, o.Object)
	case o.Certain:
		v.addStraggler(o.Ref, plan.Blocked, o.Cause())
	default:
		v.addStraggler(o.Ref, plan.Unknown, o.Cause())
	}
}

// addAccounts takes the changes that all accounts need. A pull secret has not arrived until pods get it.
func (v *verdict) addAccounts(changes []pullsecret.Decision) {
	for _, d := range changes {
		if d.Source == v.ref && !d.Detaches && v.wave.holds(d.Mirror) {
			// An account has one patch, whose failure is told to only one of its sources.
			v.accounts = changes
			v.addStraggler(d.Mirror, plan.Pending, writeIsDue(d.Explain().Why))
		}
	}
}

// addCluster takes each cluster that the source names. unseen is zero if the cluster has been listed.
func (v *verdict) addCluster(name string, unseen survey.Unchecked) {
	if unseen != (survey.Unchecked{}) {
		v.lacksCluster = true
		v.addStraggler(v.everywhereIn(name), plan.Unknown, plan.Cause{Why: unseen.Cause, Fix: unseen.Fix})
	}
}

func (v *verdict) everywhereIn(cluster string) object.Ref {
	return object.Ref{Cluster: cluster, Kind: v.ref.Kind, Namespace: "*", Name: v.ref.Name}
}

func (v *verdict) addBehind(d plan.Decision) {
	v.decisions = append(v.decisions, d)
	state, cause := whyBehind(d)
	v.addStraggler(d.Mirror, state, cause)
}

func (v *verdict) addStraggler(ref object.Ref, state plan.State, cause plan.Cause) {
	v.stragglers = append(v.stragglers, Straggler{Ref: ref, State: state, Cause: cause})
}

func (v *verdict) pushesNowhere() bool {
	return v.source != nil && v.source.Rules.Pushes() && !v.pushed && !v.lacksCluster && v.wave.number == 0
}

func (v *verdict) waveIsEmpty() bool { return v.wave.number != 0 && v.mirrors == 0 && !v.lacksCluster }

func (v *verdict) nothingIsBehind() bool {
	return v.source != nil && len(v.stragglers)+len(v.problems) == 0 && !v.pushesNowhere() && !v.waveIsEmpty()
}

func (v *verdict) arrived() bool {
	return v.nothingIsBehind() && v.confirmed && (v.pods == nil || v.pods.isClear())
}

// lacksOnlyRights reports whether all that is left is pods which the user may not list.
func (v *verdict) lacksOnlyRights() bool {
	return v.nothingIsBehind() && v.pods != nil && v.pods.lacksOnlyRights()
}

func (v *verdict) arrival(failures survey.Failures) *Arrival {
	a := &Arrival{
		Ref:        v.ref,
		Arrived:    v.arrived(),
		Missing:    v.source == nil,
		Wave:       v.wave.number,
		Current:    v.current,
		Mirrors:    v.mirrors,
		Stragglers: []Straggler{},
		Problems:   v.problems,
	}
	for _, s := range v.stragglers {
		if failure, failing := failures[s.Ref]; failing {
			s.State = plan.Failing
			s.Cause = plan.CauseOf(failure)
		}
		a.Stragglers = append(a.Stragglers, s)
	}
	if v.pushesNowhere() {
		nowhere := Straggler{Ref: v.everywhereIn(""), State: plan.Blocked, Cause: plan.CauseOf(problem.PushesNowhere())}
		a.Stragglers = append(a.Stragglers, nowhere)
	}
	if v.waveIsEmpty() {
		a.Stragglers = append(a.Stragglers, Straggler{Ref: v.everywhereIn(""), State: plan.Blocked, Cause: v.wave.whyEmpty()})
	}
	if v.pods != nil {
		a.addPods(v.pods)
	}
	return a
}

func whyBehind(d plan.Decision) (plan.State, plan.Cause) {
	switch {
	case d.Action != plan.None && d.Withheld.Action == plan.None:
		return plan.Pending, writeIsDue(d.WhyChanged())
	case d.State() == plan.Held, d.State() == plan.Kept, d.State() == plan.InUse:
		cause := d.Explain()
		cause.Fix = "" // The fix is about keeping the mirror, and not about its content.
		return plan.Held, cause
	case d.State().Summary() == plan.Waiting:
		return d.State(), d.Explain()
	case d.State() == plan.Frozen, d.Reason == plan.PullsOutOfScope:
		return plan.Frozen, d.Explain()
	default:
		return plan.Blocked, d.Explain()
	}
}

func mayBeOld(keys []string) plan.Cause {
	return plan.Cause{
		Rule: annotation.OwnKeys.Name(),
		Why:  "it keeps its own " + display.Enumerate(keys) + ", which may be an old value of the source's",
		Fix:  "remove that, or list it in " + annotation.OwnKeys.Name(),
	}
}

func writeIsDue(why string) plan.Cause {
	return plan.Cause{Why: why, Fix: "check that the controller is running"}
}
