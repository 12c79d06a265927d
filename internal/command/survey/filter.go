package survey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Filter is what a subcommand is about: one object and its copies, one namespace, or else the whole cluster.
type Filter struct {
	Object    object.Ref
	Namespace string

	// family holds Object and its copies, once the Filter is loaded.
	family sets.Set[object.Ref]
	// orphans are those of the copies that have lost their link to Object.
	orphans map[object.Ref]Orphan
}

// Home is the namespace that the filter names, or else the context's.
func (f *Filter) Home(v *View) string {
	return cmp.Or(f.Object.Namespace, f.Namespace, v.Server.Namespace)
}

// Load lists the hub, and returns the objects that the filter leaves to survey.
func (f *Filter) Load(ctx context.Context, v *View) ([]object.Ref, error) {
	if !f.Object.IsZero() && !v.Hub.Scope().Watches(f.Object.Namespace) {
		return nil, Unwatched(f.Object.Namespace)
	}
	if err := v.ListHub(ctx); err != nil {
		return nil, err
	}
	if !f.Object.IsZero() {
		return f.loadObject(ctx, v)
	}
	if f.Namespace != "" && v.Hub.Namespace(f.Namespace).Exists == rules.No {
		return nil, fmt.Errorf("namespace %s not found, or not watched; check -n", f.Namespace)
	}

	var objects []object.Ref
	for _, cluster := range v.All() {
		for _, kind := range cluster.Kinds() {
			err := RetryIfBusy(ctx, func(ctx context.Context) error { return cluster.PrefetchAll(ctx, kind) })
			if err != nil {
				return nil, err
			}
		}
		objects = append(objects, cluster.ObjectsToCheck()...)
	}
	return object.SortRefs(objects), nil
}

func (f *Filter) loadObject(ctx context.Context, v *View) ([]object.Ref, error) {
	orphans, err := v.Orphans(ctx, f.Object)
	if err != nil {
		return nil, err
	}
	found, _ := v.Hub.Object(f.Object)
	certificates, _ := v.Hub.Certificates(f.Object)
	if found == nil && certificates == nil && orphans == nil && !v.HasMirrors(f.Object) {
		return nil, NotFound(f.Object)
	}

	objects := []object.Ref{f.Object}
	f.orphans = map[object.Ref]Orphan{}
	for _, orphan := range orphans {
		f.orphans[orphan.Ref] = orphan
		objects = append(objects, orphan.Ref)
	}
	w := v.Hub.World()
	f.family = sets.New(objects...)
	for _, ref := range objects {
		f.family.Insert(plan.Copies(w, ref)...)
	}
	// A mirror is in sync only if the links before it are.
	return append(objects, plan.Upstream(w, f.Object)...), nil
}

// Orphan looks a mirror up among those that have lost their link to the filter's Object.
func (f *Filter) Orphan(mirror object.Ref) (_ Orphan, found bool) {
	orphan, found := f.orphans[mirror]
	return orphan, found
}

// Orphans lists all those.
func (f *Filter) Orphans() []object.Ref {
	return slices.SortedFunc(maps.Keys(f.orphans), object.CompareRefs)
}

// Unlinked lists the orphans of the filter's Object that name no source, and so have no decision that names one.
func (f *Filter) Unlinked() (unlinked []Orphan) {
	for _, ref := range f.Orphans() {
		if _, hasLink := f.orphans[ref].Link(); !hasLink {
			unlinked = append(unlinked, f.orphans[ref])
		}
	}
	return unlinked
}

// RequireMirrors refuses an Object that has no mirrors and can get none, as a success would mislead.
// The filter must be loaded.
func (f *Filter) RequireMirrors(v *View) error {
	o, _ := v.Hub.Object(f.Object)
	flag := v.Hub.Scope().BarsReads(f.Object.Namespace)
	switch {
	case o == nil, v.HasMirrors(f.Object), len(f.orphans) > 0:
		return nil
	case flag != "":
		return fmt.Errorf("%s leaves out %s, so nothing there is a source; change that flag on the controller",
			flag, f.Object.Namespace)
	case !o.Rules.Shares():
		return fmt.Errorf("%s is not a source, and has no mirrors; check the name, and -n", f.Object)
	default:
		return nil
	}
}

// Survey is Load, and a survey in every cluster of what Load returns.
func (f *Filter) Survey(ctx context.Context, v *View) ([]plan.Decision, error) {
	objects, err := f.Load(ctx, v)
	if err != nil {
		return nil, err
	}
	return v.SurveyAll(ctx, objects)
}

// Admits tests an object.
func (f *Filter) Admits(ref object.Ref) bool {
	if !f.Object.IsZero() {
		return f.family.Has(ref)
	}
	isTheNamespace := ref.Kind == object.KindNamespace && ref.Name == f.Namespace
	return f.Namespace == "" || ref.Namespace == f.Namespace || isTheNamespace
}

// AdmitsMirror tests a mirror together with its source.
func (f *Filter) AdmitsMirror(mirror, source object.Ref) bool {
	return f.Admits(mirror) || f.Admits(source)
}

// NotFound is the error for an object that the user named, and that does not exist.
func NotFound(ref object.Ref) error { return fmt.Errorf("%s not found; check the name, and -n", ref) }

// Unwatched is the error for an object that the user named, in a namespace that the controller does not see.
func Unwatched(namespace string) error {
	return fmt.Errorf("--watch-namespaces leaves out %s, so nothing there is mirrored; add it, or check -n", namespace)
}
