package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/overlay"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
)

// This file gathers as much of the hub as a user may see who may not list all of it.

// Readable is that part of the hub.
type Readable struct {
	// Overlay adds to the hub's caches what the user may get, and not list.
	*overlay.Overlay
	// NotChecked names the rest.
	NotChecked []Unchecked
}

// ListReadable lists each namespace that the user may. If the Namespaces cannot be listed, it tries
// the filter's, or else the context's, and the ones that the annotations there name.
func (v *View) ListReadable(ctx context.Context, filter Filter) (*Readable, error) {
	home := filter.Home(v)
	if err := v.Hub.ListReadable(ctx); err != nil {
		return nil, err
	}
	if err := v.Hub.ListAlso(ctx, []string{home}); err != nil {
		return nil, err
	}
	r := &Readable{Overlay: overlay.New(v.Hub)}
	if err := r.addNamed(ctx, v, filter); err != nil {
		return nil, err
	}

	namespaces := r.namespacesToTry(v, home)
	if err := v.Hub.ListAlso(ctx, namespaces); err != nil {
		return nil, err
	}
	if !v.Hub.SeesNamespaces() {
		if err := r.addNamespaces(ctx, v, namespaces); err != nil {
			return nil, err
		}
	}
	r.NotChecked = v.unlisted(namespaces)
	return r, nil
}

// addNamed gets the filter's Object. With none, it requires that some kind may be listed.
func (r *Readable) addNamed(ctx context.Context, v *View, filter Filter) error {
	ref := filter.Object
	if ref.IsZero() {
		home := filter.Home(v)
		if !slices.ContainsFunc(v.Hub.Kinds(), func(kind object.Kind) bool { return v.Hub.Sees(kind, home) }) {
			return noRightIn(home, v.Hub.Kinds())
		}
		return nil
	}
	full, err := v.Hub.GetFull(ctx, ref)
	switch {
	case err != nil:
		return err
	case full == nil:
		return NotFound(ref)
	default:
		r.Put(ref, v.Hub.Describe(ref.Kind, full))
		return nil
	}
}

func (r *Readable) namespacesToTry(v *View, home string) []string {
	names := sets.New(home)
	for _, ns := range v.Hub.AllNamespaces() {
		names.Insert(ns.Name)
	}
	if v.Hub.SeesNamespaces() {
		return sets.List(names)
	}
	for _, ref := range append(v.Hub.ObjectsToCheck(), r.ObjectsToCheck()...) {
		names.Insert(ref.Namespace)
		if o, _ := r.Object(ref); o != nil && o.Rules.Shares() {
			names.Insert(o.Rules.Source.Entrances().Names...)
		}
	}
	return sets.List(names.Delete(""))
}

// addNamespaces takes a namespace that the user may not get to exist, with labels that are not known.
func (r *Readable) addNamespaces(ctx context.Context, v *View, names []string) error {
	var refs []object.Ref
	for _, name := range names {
		refs = append(refs, object.Ref{Kind: object.KindNamespace, Name: name})
	}
	namespaces, err := Map(ctx, refs, func(ctx context.Context, ref object.Ref) (*rules.Namespace, error) {
		return v.GetNamespace(ctx, ref.Name)
	})
	if err != nil {
		return err
	}
	for _, ns := range namespaces {
		if ns.Exists == rules.Unknown {
			ns.Exists = rules.Yes
		}
		r.PutNamespace(ns)
	}
	return nil
}

// GetNamespace reads one of the hub's past the cache. If that is forbidden, it is Unknown whether the namespace exists.
func (v *View) GetNamespace(ctx context.Context, name string) (*rules.Namespace, error) {
	full, err := v.Hub.GetFull(ctx, object.Ref{Kind: object.KindNamespace, Name: name})
	switch {
	case kube.ClassOf(err) == kube.Forbidden:
		return &rules.Namespace{Name: name, Exists: rules.Unknown}, nil
	case err != nil:
		return nil, err
	case full == nil:
		return &rules.Namespace{Name: name, Exists: rules.No}, nil
	default:
		return store.DescribeNamespace(full.Meta, v.Hub.Scope()), nil
	}
}

// World has the readable part as the hub.
func (r *Readable) World(v *View) plan.World { return WithMassHolds(r.In(v.Hub.World())) }

// UnlistedIn names the kinds that ListReadable could not list in one namespace.
func (v *View) UnlistedIn(namespace string) (unseen []Unchecked) {
	for _, kind := range v.Hub.Kinds() {
		if !v.Hub.Sees(kind, namespace) {
			unseen = append(unseen, NoRightToList(kind.Resource(), []string{namespace}))
		}
	}
	return unseen
}

// unlisted takes the namespaces that have been tried.
func (v *View) unlisted(tried []string) (unseen []Unchecked) {
	if !v.Hub.SeesNamespaces() {
		unseen = append(unseen, Unchecked{
			Cause: "no right to list namespaces, so only " + display.Enumerate(tried) + " could be asked about",
			Fix:   `grant the verb "list" on namespaces`,
		})
	}
	for _, kind := range v.Hub.Kinds() {
		denied := slices.DeleteFunc(slices.Clone(tried), func(name string) bool { return v.Hub.Sees(kind, name) })
		switch {
		case len(denied) > 0:
			unseen = append(unseen, NoRightToList(kind.Resource(), denied))
		case !v.Hub.Sees(kind, metav1.NamespaceAll) && !v.Hub.SeesNamespaces():
			unseen = append(unseen, NoRightToList(kind.Resource(), []string{OtherNamespaces}))
		}
	}
	return unseen
}

func noRightIn(namespace string, kinds []object.Kind) error {
	var resources []string
	for _, kind := range kinds {
		resources = append(resources, kind.Resource())
	}
	return fmt.Errorf(`no right to look at %s; give your own namespace with -n, or grant the verb "list" on %s`,
		namespace, strings.Join(resources, " and "))
}
