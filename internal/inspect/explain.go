package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Explanation says why one object is or is not mirrored.
type Explanation struct {
	Ref
	Role Role `json:"role"`
	// Source is what a mirror reflects.
	Source   Ref        `json:"source,omitzero"`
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
	RoleAwaited   Role = "not yet issued"
)

// Finding is the places that stand alike, for one reason.
type Finding struct {
	// Places are namespaces, or namespace/name for a mirror under another name.
	Places []string `json:"places"`
	State  State    `json:"state"`
	Cause
}

// Explain lists a view of one kind, and explains the object called key. to,
// unless it is empty, is the one namespace of interest.
func Explain(ctx context.Context, view *store.View, key rules.Key, to string) (*Explanation, error) {
	x := &explainer{
		Store: view.Stores[0], to: to,
		Explanation: &Explanation{Ref: refTo(view.Stores[0].Kind(), key), Role: RoleForeign, Findings: []*Finding{}, Problems: []Problem{}, Notes: []string{}},
	}
	if !x.Scope().Watches(key.Namespace) {
		return nil, fmt.Errorf("--watch-namespaces leaves out %s, so nothing there is mirrored; add it, or check -n", key.Namespace)
	}
	if err := patiently(ctx, view.List); err != nil {
		return nil, err
	}
	return x.Explanation, x.explain(ctx, key)
}

type explainer struct {
	*store.Store
	*Explanation
	to string
}

func (x *explainer) explain(ctx context.Context, key rules.Key) error {
	object, err := x.Read(ctx, key, 0)
	if err != nil {
		return err
	}
	x.addProblems(key)
	if object == nil {
		return x.asMissing(key)
	}

	if mirror := object.Rules.Mirror; mirror != nil {
		if err := x.asMirror(ctx, key, mirror); err != nil || !object.Rules.Shares() && x.to == "" {
			return err
		}
	} else {
		if object.Rules.Shares() {
			x.Role = RoleSource
		}
		for _, v := range plan.Decide(x.Store, key).Rivals {
			x.Notes = append(x.Notes, fmt.Sprintf("The source %s wants this name for a mirror, and leaves this object alone. Delete or rename it to get the mirror.", v.Source))
		}
	}
	return x.asSource(ctx, key, object)
}

// asMissing is an error, unless a Certificate is to make the object.
func (x *explainer) asMissing(key rules.Key) error {
	if certificates, _ := x.Certificates(key); len(certificates) > 0 {
		x.Role = RoleAwaited
		x.Notes = append(x.Notes, fmt.Sprintf("The Certificate %s is to make it. Mirrors that its secretTemplate wants stay meanwhile.", certificates[0].Key.Name))
		return nil
	}
	for _, subject := range slices.SortedFunc(slices.Values(x.Subjects()), rules.CompareKeys) {
		if o, _ := x.Object(subject); o != nil && o.HasOwnRules() && o.MirrorName() == key.Name {
			return fmt.Errorf("%s not found; to see why it is no mirror of %s, run: reflector explain %s/%s -n %s --to %s",
				x.Ref, subject, x.Ref.Kind.Singular(), subject.Name, subject.Namespace, key.Namespace)
		}
	}
	return fmt.Errorf("%s not found; check the name, and -n", x.Ref)
}

func (x *explainer) addProblems(key rules.Key) {
	x.Problems = append(x.Problems, problems(x.Store, key, nil)...)
}

func (x *explainer) add(mirror rules.Key, state State, cause Cause) {
	place := placeOf(mirror.Namespace, mirror.Name, x.Name)
	if i := slices.IndexFunc(x.Findings, func(f *Finding) bool { return f.State == state && f.Cause == cause }); i >= 0 {
		x.Findings[i].Places = append(x.Findings[i].Places, place)
	} else {
		x.Findings = append(x.Findings, &Finding{[]string{place}, state, cause})
	}
}

func (x *explainer) asMirror(ctx context.Context, key rules.Key, mirror *rules.Mirror) error {
	if x.Role = RoleDirect; mirror.Automatic {
		x.Role = RoleAutomatic
	}
	if mirror.Valid() && mirror.Source != key {
		x.Source = refTo(x.Ref.Kind, mirror.Source)
		if err := x.Prefetch(ctx, mirror.Source); err != nil {
			return err
		}
		x.addProblems(mirror.Source)
	}
	d, err := x.Judge(ctx, x.Store, key)
	if err != nil {
		return err
	}
	state := Frozen
	if d.State != "" {
		state = stateOf(d, d.Verdict)
	}
	x.add(key, state, advisor{x.Store, key.Namespace}.onMirror(key, d))
	return nil
}

func (x *explainer) asSource(ctx context.Context, key rules.Key, object *plan.Object) error {
	decisions, err := survey(ctx, x.Store, []rules.Key{key})
	if err != nil {
		return err
	}
	a, served := advisor{x.Store, x.to}, map[string]bool{}
	for _, d := range decisions {
		if d.State == "" && d.Source == key && Filter(x.to).admits(d.Mirror) {
			served[d.Mirror.Namespace] = true
			x.add(d.Mirror, Frozen, a.onMirror(d.Mirror, d))
		}
		for _, v := range d.Verdicts() {
			if v.Source != key || v.Mirror == key || !Filter(x.to).admits(v.Mirror) {
				continue
			}
			served[v.Mirror.Namespace] = true
			if v == d.Verdict {
				x.add(v.Mirror, stateOf(d, v), advisor{x.Store, v.Mirror.Namespace}.onMirror(v.Mirror, d))
			} else {
				x.add(v.Mirror, Blocked, fromProblem(v.Problem))
			}
		}
	}

	source := *object // A foreign object is kept without its key.
	source.Key = key
	for _, ns := range x.namespaces() {
		if !served[ns.Name] && (ns.Name != key.Namespace || x.to != "") {
			x.add(rules.Key{Namespace: ns.Name, Name: key.Name}, NotMirrored, a.onAbsence(&source, ns))
		}
	}
	if x.to != "" {
		x.addProblems(rules.Key{Namespace: x.to})
		if x.Namespace(x.to).Exists == rules.No && x.Scope().Watched == nil {
			x.Notes = append(x.Notes, "There is no namespace "+x.to+".")
		}
	}
	x.addNotes(&source)
	return nil
}

func (x *explainer) namespaces() []*rules.Namespace {
	if x.to != "" {
		return []*rules.Namespace{x.Namespace(x.to)}
	}
	return slices.SortedFunc(slices.Values(x.Namespaces()), func(a, b *rules.Namespace) int { return strings.Compare(a.Name, b.Name) })
}

// stranger is a namespace that no list or selector would pick on purpose.
var stranger = &rules.Namespace{Name: "q7-unheard-of-x9", Exists: rules.Yes, Labels: labels.Set{}}

func (x *explainer) addNotes(source *plan.Object) {
	if source.Rules.Source.Allows(stranger).Answer == rules.Yes {
		because := "nothing narrows " + rules.Allowed.Name()
		for _, a := range []rules.Annotation{rules.AllowedSelector, rules.AllowedNamespaces} {
			if _, set := source.Annotations[string(a)]; set && a.In(source.Annotations) == "" {
				because = a.Name() + " is blank, as an empty template variable would leave it"
			}
		}
		but := ""
		if rules.ExcludedNamespaces.In(source.Annotations) != "" {
			but = " that is not excluded"
		}
		x.Notes = append(x.Notes, fmt.Sprintf("Any namespace%s may pull this %s: %s. To limit that, set %s.", but, x.Ref.Kind, because, rules.AllowedNamespaces.Name()))
	}

	allowed, wanted := 0, 0
	for _, ns := range x.Namespaces() {
		switch ruling := source.Rules.Source.Wants(ns, true); {
		case ns.Name == source.Key.Namespace:
		case ruling.Answer != rules.No:
			wanted++
		case ruling.Rule == rules.AutoNamespaces || ruling.Rule == rules.AutoSelector:
			allowed++
		}
	}
	if allowed > 0 && wanted == 0 {
		x.Notes = append(x.Notes, "The allowed namespaces and the automatic ones do not overlap. A namespace must pass both.")
	}
	if certificates, _ := x.Certificates(source.Key); len(certificates) > 0 && certificates[0].Template.Source == nil {
		x.Notes = append(x.Notes, fmt.Sprintf(
			"The Certificate %s fills this Secret. Put the annotations in its secretTemplate, or they and the mirrors go when the Secret is made again.", certificates[0].Key.Name))
	}
	for _, a := range []rules.Annotation{rules.Keys, rules.AutoKeyMapping, rules.NameOverride, rules.CopyLabels, rules.CopyAnnotations} {
		if a.In(source.Annotations) != "" {
			x.Notes = append(x.Notes, "Its mirrors are shaped by "+setting(source, a)+".")
		}
	}
	if expiry := source.Expiry(); !expiry.IsZero() {
		x.Notes = append(x.Notes, "Its certificate expires on "+date(expiry)+".")
	}
}
