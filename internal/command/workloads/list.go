package workloads

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file lists the kinds that can use an object, as far as the user may.

const (
	// fewNamespaces is the most that are listed one by one, by a user who may list the whole cluster.
	fewNamespaces = 16
	kindsAtOnce   = 4
)

// Gaps has the lists that have failed.
type Gaps []gap

type gap struct {
	kind object.Kind
	// namespace is a Namespace's Ref. It has no name for the Gateways outside the objects' namespaces.
	namespace object.Ref
	err       error
}

// List shows visit each user of the kinds in the objects' namespaces, and perhaps others, several at a time.
func List(
	ctx context.Context, view *survey.View, objects []object.Ref, kinds []object.Kind, visit func(string, *usage.User),
) (Gaps, error) {
	var namespaces group.Sets[string, object.Ref]
	for _, ref := range objects {
		namespaces.Put(ref.Cluster, ref.NamespaceRef(), true)
	}
	l := &lister{view: view, visit: visit}
	var lists errgroup.Group
	lists.SetLimit(kindsAtOnce)
	for cluster := range namespaces.Keys() {
		for _, kind := range kinds {
			lists.Go(func() error {
				l.listKind(ctx, view.Named(cluster), kind, namespaces.List(cluster))
				return ctx.Err()
			})
		}
	}
	err := lists.Wait()
	return l.gaps, err
}

type lister struct {
	view    *survey.View
	visit   func(cluster string, user *usage.User)
	visited atomic.Int64

	mu   sync.Mutex
	gaps Gaps
}

func (l *lister) listKind(ctx context.Context, cluster *clusters.Cluster, kind object.Kind, namespaces []object.Ref) {
	// A Gateway can name a Secret in another namespace.
	if kind == usage.KindGateway || len(namespaces) > fewNamespaces {
		err := l.list(ctx, cluster, kind, metav1.NamespaceAll)
		switch {
		case kube.ClassOf(err) != kube.Forbidden:
			l.note(err, kind, namespaces...)
			return
		case kind != usage.KindGateway:
		case !cluster.MayServe(ctx, usage.APIVersion(kind)):
			return // The server refuses before it looks whether there is such a resource.
		default:
			l.note(err, kind, object.Ref{Cluster: cluster.Name(), Kind: object.KindNamespace})
		}
	}
	_, _ = survey.Map(ctx, namespaces, func(ctx context.Context, namespace object.Ref) (struct{}, error) {
		l.note(l.list(ctx, cluster, kind, namespace.Name), kind, namespace)
		return struct{}{}, nil
	})
}

func (l *lister) list(ctx context.Context, cluster *clusters.Cluster, kind object.Kind, namespace string) error {
	const progressStep = 500
	return survey.RetryIfBusy(ctx, func(ctx context.Context) error {
		return cluster.EachUser(ctx, kind, namespace, func(u *usage.User) {
			l.visit(cluster.Name(), u)
			if visited := l.visited.Add(1); visited%progressStep == 0 {
				l.view.ShowProgress(fmt.Sprintf("Looked at %d pods and other objects", visited))
			}
		})
	})
}

// note takes the end of a list. A kind that is not installed has no objects.
func (l *lister) note(err error, kind object.Kind, namespaces ...object.Ref) {
	if err == nil || kube.ClassOf(err) == kube.NotFound {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, namespace := range namespaces {
		l.gaps = append(l.gaps, gap{kind: kind, namespace: namespace, err: err})
	}
}

// Only leaves out the gaps of other kinds.
func (g Gaps) Only(kind object.Kind) Gaps {
	return slices.DeleteFunc(slices.Clone(g), func(one gap) bool { return one.kind != kind })
}

// Namespaces has the Ref of each Namespace that has a gap.
func (g Gaps) Namespaces() sets.Set[object.Ref] {
	namespaces := sets.New[object.Ref]()
	for _, one := range g {
		namespaces.Insert(one.namespace)
	}
	return namespaces
}

// MayClose reports whether any of the lists may succeed later, with no new right.
func (g Gaps) MayClose() bool {
	return slices.ContainsFunc(g, func(one gap) bool { return kube.ClassOf(one.err) != kube.Forbidden })
}

// NotChecked has one entry for the kinds that are forbidden in the same places, and one for each other failure.
func (g Gaps) NotChecked() (unseen []survey.Unchecked) {
	var forbiddenIn, forbiddenKinds group.Sets[string, string]
	var failedIn group.Sets[survey.Unchecked, string]
	for _, one := range g {
		place := one.namespace.Path()
		if one.namespace.Name == "" {
			place += survey.OtherNamespaces
		}
		if kube.ClassOf(one.err) == kube.Forbidden {
			forbiddenIn.Put(one.kind.Resource(), place, true)
		} else {
			failedIn.Put(survey.Failed(one.err, "those are not seen"), place, true)
		}
	}
	for resource := range forbiddenIn.Keys() {
		forbiddenKinds.Put(strings.Join(slices.Sorted(forbiddenIn.Members(resource)), ","), resource, true)
	}

	for places := range forbiddenKinds.Keys() {
		resources := strings.Join(slices.Sorted(forbiddenKinds.Members(places)), ", ")
		unseen = append(unseen, survey.NoRightToList(resources, strings.Split(places, ",")))
	}
	for failure := range failedIn.Keys() {
		unseen = append(unseen, failure.In(failedIn.List(failure)))
	}
	slices.SortFunc(unseen, func(a, b survey.Unchecked) int { return strings.Compare(a.Cause, b.Cause) })
	return unseen
}
