package inspect

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Explanation says why one object is or is not mirrored.
type Explanation struct {
	rules.Ref
	Role Role `json:"role"`
	// Source is what a mirror reflects.
	Source   rules.Ref  `json:"source,omitzero"`
	Findings []*Finding `json:"findings"`
	Problems []Problem  `json:"problems"`
	Notes    []string   `json:"notes"`
}

// Role is what an object is to the controller.
type Role string

// The roles. A mirror that others pull from counts as a mirror.
const (
	RoleSource    Role = "source"
	RoleAutomatic Role = "automatic mirror"
	RoleDirect    Role = "direct mirror"
	RoleForeign   Role = "foreign object"
	RoleMissing   Role = "missing source"
	RoleAwaited   Role = "not yet issued"
)

// Finding is the places that stand alike, for one reason.
type Finding struct {
	// Places are namespaces, or namespace/name for a mirror under another name.
	Places []string `json:"places"`
	State  State    `json:"state"`
	Cause
}

// Explain lists the cluster, and explains the object called ref. to,
// unless it is empty, is the one namespace of interest.
func Explain(ctx context.Context, s *store.Store, ref rules.Ref, to string) (*Explanation, error) {
	x := &explainer{Store: s, Explanation: newExplanation(ref), to: to, dryRuns: map[rules.Problem]string{}, deletions: map[string]string{}}
	if !x.Scope().Watches(ref.Namespace) {
		return nil, unwatched(ref.Namespace)
	}
	if err := retryIfBusy(ctx, s.List); err != nil {
		return nil, err
	}
	return x.Explanation, x.explain(ctx, ref)
}

func newExplanation(ref rules.Ref) *Explanation {
	return &Explanation{Ref: ref, Role: RoleForeign, Findings: []*Finding{}, Problems: []Problem{}, Notes: []string{}}
}

type explainer struct {
	*store.Store
	*Explanation
	to string
	// dryRuns has a command for each way in which writes fail, so that mirrors which fail alike make one finding.
	dryRuns map[rules.Problem]string
	// deletions has, for each cluster, the command that ends a hold.
	deletions map[string]string
}

func (x *explainer) explain(ctx context.Context, ref rules.Ref) error {
	object, err := x.Get(ctx, ref)
	if err != nil {
		return err
	}
	if x.addProblems(ref); x.Scope().Declared[ref] != nil {
		x.Notes = append(x.Notes, "--sources-file declares it, so its own annotations do not count.")
	}
	if tool := x.Peers()[ref]; tool != "" {
		x.Notes = append(x.Notes, "It has annotations of "+tool+", which Reflector ignores. To convert them, see reflector adopt.")
	}
	if object == nil {
		return x.asMissing(ctx, ref)
	}

	if mirror := object.Rules.Mirror; mirror != nil {
		if err := x.asMirror(ctx, object); err != nil || !object.Rules.Shares() && x.to == "" {
			return err
		}
	} else {
		if object.Rules.Shares() {
			x.Role = RoleSource
		}
		for _, status := range plan.Decide(x.World(), ref).Rivals {
			x.Notes = append(x.Notes, fmt.Sprintf("The source %s wants this name for a mirror, and leaves this object alone. Delete or rename it to get the mirror.", status.Source.Path()))
		}
	}
	return x.asSource(ctx, ref, object)
}

// asMissing is an error, unless the object has automatic mirrors, is declared, or a Certificate is to make it.
func (x *explainer) asMissing(ctx context.Context, ref rules.Ref) error {
	if _, err := x.addMirrors(ctx, ref); err != nil {
		return err
	}
	if certificates, _ := x.Certificates(ref); len(certificates) > 0 {
		x.Role = RoleAwaited
		x.Notes = append(x.Notes, fmt.Sprintf("The Certificate %s is to make it. Mirrors that its secretTemplate wants stay meanwhile.", certificates[0].Ref.Name))
		return nil
	}
	var automatic bool
	var direct []string
	for _, cluster := range everyCluster(x.Store) {
		for _, mirror := range cluster.MirrorsOf(ref) {
			if plan.Decide(cluster.World(), mirror).Automatic {
				automatic = true
			} else {
				direct = append(direct, mirror.Path())
			}
		}
	}
	if automatic || x.Scope().Declared[ref] != nil {
		x.Role = RoleMissing
		return nil
	}
	if direct != nil {
		return fmt.Errorf("%s not found; create it, or correct the annotation of its direct mirrors: %s", x.Ref, plan.Enumerate(direct))
	}
	for _, subject := range x.Subjects() {
		if o, _ := x.Object(subject); o != nil && o.HasOwnRules() && (o.Ref.Kind == ref.Kind && o.MirrorName() == ref.Name || slices.Contains(o.MirrorsIn(ref.Namespace), ref)) {
			return fmt.Errorf("%s not found; to see why it is no mirror of %s, run: reflector explain %s/%s -n %s --to %s",
				x.Ref, subject.Path(), subject.Kind.Singular(), subject.Name, subject.Namespace, ref.Namespace)
		}
	}
	return notFound(ref)
}

func (x *explainer) addProblems(ref rules.Ref) {
	x.Problems = append(x.Problems, problems(x.World(), ref, nil)...)
}

func (e *Explanation) add(mirror rules.Ref, state State, cause Cause) {
	place := placeOf(mirror, e.Ref)
	if i := slices.IndexFunc(e.Findings, func(f *Finding) bool { return f.State == state && f.Cause == cause }); i >= 0 {
		e.Findings[i].Places = append(e.Findings[i].Places, place)
	} else {
		e.Findings = append(e.Findings, &Finding{[]string{place}, state, cause})
	}
}

func (e *Explanation) setMirror(object *plan.Object) {
	if e.Role = RoleDirect; object.Automatic() {
		e.Role = RoleAutomatic
	}
	if source := object.Rules.Mirror.Source; source != object.Ref {
		e.Source = source
	}
}

func (x *explainer) asMirror(ctx context.Context, object *plan.Object) error {
	if x.setMirror(object); !x.Source.IsZero() {
		if err := x.Prefetch(ctx, x.Source); err != nil {
			return err
		}
		x.addProblems(x.Source)
	}
	w := worldOf(x.Store)
	chain := append([]rules.Ref{object.Ref}, plan.Upstream(w, object.Ref)...)
	decisions := make([]plan.Decision, len(chain))
	for i, link := range chain {
		var err error
		if decisions[i], err = decide(ctx, x.Store, w, link); err != nil {
			return err
		}
	}
	holdMassDeletions(w, decisions)
	d, state := decisions[0], statesThroughChains(w, decisions)[object.Ref]
	x.add(object.Ref, state, x.causeOf(d, state, findFailures(ctx, x.Store, decisions[:1])))
	return nil
}

func (x *explainer) causeOf(d plan.Decision, state State, failures map[rules.Ref]rules.Problem) Cause {
	if failure, failing := failures[d.Mirror]; failing {
		if x.dryRuns[failure] == "" {
			x.dryRuns[failure] = dryRunCommand(d)
		}
		failure.Fix = "to see the API server's own words, run this, with --as for the controller's account if the rule depends on who asks:\n" + x.dryRuns[failure]
		return fromProblem(failure)
	}
	if d.Account != nil {
		return Cause{rules.ServiceAccounts.Name(), whyPatched(d), "none, if the controller is running"}
	}
	if d.State == plan.Synced && state != InSync {
		return Cause{rules.Reflects.Name(), "it matches " + d.Source.Path() + ", which is itself behind", "explain that one"}
	}
	cause := adviseOn(x.Store, d.Mirror).onMirror(d)
	if cluster := d.Mirror.Cluster; cause.Rule == massDeleteRule {
		if x.deletions[cluster] == "" {
			x.deletions[cluster] = deleteCommand(plan.MassDeletion(worldOf(x.For(cluster)), d.Source))
		}
		cause.Fix += x.deletions[cluster]
	}
	return cause
}

// addMirrors adds those that the source has or wants, and theirs. It returns their namespaces.
func (x *explainer) addMirrors(ctx context.Context, ref rules.Ref) (map[string]bool, error) {
	w := worldOf(x.Store)
	decisions, err := surveyEverywhere(ctx, x.Store, []rules.Ref{ref})
	if err != nil {
		return nil, err
	}
	decisions = append(decisions, accountWrites(x.Store, w)...)
	served, copies := map[string]bool{}, sets.New(plan.Copies(w, ref)...)
	states, failures := statesThroughChains(w, decisions), findFailures(ctx, x.Store, decisions)
	for _, d := range decisions {
		if d.Mirror == ref || x.to != "" && d.Mirror.Namespace != x.to {
			continue
		}
		switch rival := slices.IndexFunc(d.Rivals, func(s plan.Status) bool { return s.Source == ref }); {
		case rival >= 0:
			x.add(d.Mirror, Blocked, fromProblem(d.Rivals[rival].Problem))
		case d.Source == ref:
			x.add(d.Mirror, states[d.Mirror], x.causeOf(d, states[d.Mirror], failures))
		case copies.Has(d.Source):
			cause := x.causeOf(d, states[d.Mirror], failures)
			cause.Why = "it is a copy of the copy " + d.Source.Path() + ": " + cause.Why
			x.add(d.Mirror, states[d.Mirror], cause)
		default:
			continue
		}
		served[d.Mirror.Place()] = served[d.Mirror.Place()] || d.Account == nil
	}
	return served, nil
}

func (x *explainer) asSource(ctx context.Context, ref rules.Ref, object *plan.Object) error {
	served, err := x.addMirrors(ctx, ref)
	if err != nil {
		return err
	}
	for _, cluster := range everyCluster(x.Store) {
		if cluster != x.Store && (object.Rules.Source == nil || !slices.Contains(object.Rules.Source.Clusters(), cluster.Name())) {
			continue
		}
		for _, ns := range x.namespacesOf(cluster) {
			place := rules.Ref{Cluster: cluster.Name(), Kind: ref.Kind, Namespace: ns.Name, Name: ref.Name}
			if !served[place.Place()] && (place != ref || x.to != "") {
				x.add(place, NotMirrored, advisor{cluster.World(), x.to}.onAbsence(object, ns))
			}
		}
	}
	if x.to != "" {
		x.addProblems(rules.Ref{Kind: rules.KindNamespace, Name: x.to})
		if x.Store.Namespace(x.to).Exists == rules.No && x.Scope().Watches(x.to) {
			x.Notes = append(x.Notes, "There is no namespace "+x.to+".")
		}
	}
	x.addClusterNotes(object)
	x.addSourceNotes(object)
	return nil
}

func (x *explainer) namespacesOf(cluster *store.Store) []*rules.Namespace {
	if x.to != "" {
		return []*rules.Namespace{cluster.Namespace(x.to)}
	}
	return cluster.AllNamespaces()
}
