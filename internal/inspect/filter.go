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

// Filter is what a command is about: one object and its copies, one namespace, or else the whole cluster.
type Filter struct {
	Object    rules.Ref
	Namespace string

	// family holds Object and its copies.
	family sets.Set[rules.Ref]
}

// load lists the cluster, and returns the subjects that the filter leaves to survey.
func (f *Filter) load(ctx context.Context, s *store.Store) ([]rules.Ref, error) {
	if !f.Object.IsZero() && !s.Scope().Watches(f.Object.Namespace) {
		return nil, unwatched(f.Object.Namespace)
	}
	if err := retryIfBusy(ctx, s.List); err != nil {
		return nil, err
	}
	if !f.Object.IsZero() {
		f.family = sets.New(plan.Copies(s.World(), f.Object)...).Insert(f.Object)
		object, _ := s.Object(f.Object)
		if certificates, _ := s.Certificates(f.Object); object == nil && !reflected(s, f.Object) && certificates == nil {
			return nil, notFound(f.Object)
		}
		return []rules.Ref{f.Object}, nil
	}
	if f.Namespace != "" && s.Namespace(f.Namespace).Exists == rules.No {
		return nil, fmt.Errorf("namespace %s not found, or not watched; check -n", f.Namespace)
	}
	var subjects []rules.Ref
	for _, cluster := range everyCluster(s) {
		for _, kind := range s.Kinds() {
			if err := retryIfBusy(ctx, func(ctx context.Context) error { return cluster.PrefetchAll(ctx, kind) }); err != nil {
				return nil, err
			}
		}
		subjects = append(subjects, cluster.Subjects()...)
	}
	return rules.SortRefs(subjects), nil
}

// reflected reports whether the source has a mirror in any cluster.
func reflected(hub *store.Store, source rules.Ref) bool {
	return slices.ContainsFunc(everyCluster(hub), func(s *store.Store) bool { return s.Reflected(source) })
}

// survey is load, and a survey of what that returns.
func (f *Filter) survey(ctx context.Context, s *store.Store) ([]plan.Decision, error) {
	subjects, err := f.load(ctx, s)
	if err != nil {
		return nil, err
	}
	return surveyEverywhere(ctx, s, subjects)
}

func (f *Filter) admits(ref rules.Ref) bool {
	if !f.Object.IsZero() {
		return f.family.Has(ref)
	}
	return f.Namespace == "" || ref.Namespace == f.Namespace || ref.Kind == rules.KindNamespace && ref.Name == f.Namespace
}

func (f *Filter) admitsMirror(mirror, source rules.Ref) bool {
	if !f.Object.IsZero() {
		return mirror == f.Object || f.admits(source)
	}
	return slices.ContainsFunc([]rules.Ref{mirror, source}, f.admits)
}

func notFound(ref rules.Ref) error { return fmt.Errorf("%s not found; check the name, and -n", ref) }

func unwatched(namespace string) error {
	return fmt.Errorf("--watch-namespaces leaves out %s, so nothing there is mirrored; add it, or check -n", namespace)
}
