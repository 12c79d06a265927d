// Package inspect answers status, plan and explain.
//
// It asks the controller's own planner, so it cannot disagree with it. It
// writes nothing, and nothing that it returns holds an object's data.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Ref names an object.
type Ref struct {
	Kind      plan.Kind `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
}

func refTo(kind plan.Kind, key rules.Key) Ref { return Ref{kind, key.Namespace, key.Name} }

func (r Ref) key() rules.Key { return rules.Key{Namespace: r.Namespace, Name: r.Name} }

func (r Ref) String() string {
	return r.Kind.Singular() + " " + strings.TrimPrefix(r.key().String(), "/")
}

// Filter is the namespace of interest, or "" for all.
type Filter string

func (f Filter) admits(keys ...rules.Key) bool {
	return f == "" || slices.ContainsFunc(keys, func(key rules.Key) bool { return key.Namespace == string(f) })
}

// survey judges every mirror that the subjects have, want or are, in the order of their keys.
func survey(ctx context.Context, s *store.Store, subjects []rules.Key) ([]plan.Decision, error) {
	if err := each(ctx, subjects, func(ctx context.Context, _ int, key rules.Key) error { return s.Prefetch(ctx, key) }); err != nil {
		return nil, err
	}
	var keys []rules.Key
	for _, subject := range subjects {
		keys = append(keys, s.Targets(subject)...)
	}
	slices.SortFunc(keys, rules.CompareKeys)
	keys = slices.Compact(keys)

	decisions := make([]plan.Decision, len(keys))
	return decisions, each(ctx, keys, func(ctx context.Context, i int, key rules.Key) (err error) {
		decisions[i], err = s.Judge(ctx, s, key)
		return err
	})
}

// surveyAll lists the cluster, and shows the survey of each kind to visit.
func surveyAll(ctx context.Context, view *store.View, filter Filter, visit func(*store.Store, []plan.Decision) error) error {
	if err := patiently(ctx, view.List); err != nil {
		return err
	}
	if filter != "" && view.Stores[0].Namespace(string(filter)).Exists == rules.No {
		return fmt.Errorf("namespace %s not found, or not watched; check -n", filter)
	}
	for _, s := range view.Stores {
		if err := patiently(ctx, s.PrefetchAll); err != nil {
			return err
		}
		decisions, err := survey(ctx, s, s.Subjects())
		if err == nil {
			err = visit(s, decisions)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func each(ctx context.Context, keys []rules.Key, do func(context.Context, int, rules.Key) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, key := range keys {
		group.Go(func() error {
			return patiently(ctx, func(ctx context.Context) error { return do(ctx, i, key) })
		})
	}
	return group.Wait()
}

// patiently tries again, a few times, where the server or the objects are busy.
func patiently(ctx context.Context, do func(context.Context) error) error {
	for failures := 0; ; failures++ {
		err := do(ctx)
		busy := kube.ClassOf(err) == kube.Throttled || errors.Is(err, store.ErrUnsettled)
		if !busy || failures == 3 || !kube.Sleep(ctx, kube.Backoff(failures, err)) {
			return err
		}
	}
}
