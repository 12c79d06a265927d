package inspect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// overlay is a plan.Cluster that shows another with some changes made to it.
type overlay struct {
	plan.Cluster
	// objects holds nil for a deleted one.
	objects      map[rules.Ref]*plan.Object
	namespaces   map[string]*rules.Namespace
	certificates map[rules.Ref]*certmanager.Certificate

	// These index the maps above: by source, by the name of the automatic mirrors, and by Secret.
	mirrors  group.Sets[rules.Ref, rules.Ref]
	pushers  group.Sets[rules.Ref, rules.Ref]
	claimers group.Sets[rules.Ref, rules.Ref]
	// pullSecrets has the mirrors' names of the sources that name ServiceAccounts.
	pullSecrets []string
}

func newOverlay(base plan.Cluster) *overlay {
	return &overlay{
		Cluster: base, objects: map[rules.Ref]*plan.Object{}, namespaces: map[string]*rules.Namespace{}, certificates: map[rules.Ref]*certmanager.Certificate{},
	}
}

// in returns the world with the overlay as the cluster of its mirrors, and of its sources if that is the same.
func (o *overlay) in(w plan.World) plan.World {
	if w.Target = o; w.TargetName == "" {
		w.Source = o
	}
	if w.Accounts != nil {
		w.Accounts = overlayAccounts{w.Accounts, o.pullSecrets}
	}
	return w
}

func (o *overlay) put(ref rules.Ref, object *plan.Object) {
	o.index(o.objects[ref], false)
	o.index(object, true)
	o.objects[ref] = object
}

func (o *overlay) index(object *plan.Object, add bool) {
	switch {
	case object == nil:
	case object.Rules.Mirror != nil:
		o.mirrors.Put(object.Rules.Mirror.Source, object.Ref, add)
	default:
		for _, mirror := range object.MirrorsIn("") {
			o.pushers.Put(mirror, object.Ref, add)
		}
		if add && object.NamesAccounts() {
			o.pullSecrets = append(o.pullSecrets, object.MirrorName())
		}
	}
}

func (o *overlay) putCertificate(c *certmanager.Certificate) {
	if old := o.certificates[c.Ref]; old != nil {
		o.claimers.Put(old.Secret, old.Ref, false)
	}
	o.certificates[c.Ref] = c
	o.claimers.Put(c.Secret, c.Ref, true)
}

func (o *overlay) hides(ref rules.Ref) bool {
	_, changed := o.objects[ref]
	return changed
}

// subjects lists what has changed, and the sources that those name.
func (o *overlay) subjects() []rules.Ref {
	subjects := slices.AppendSeq(slices.Collect(maps.Keys(o.objects)), o.mirrors.Keys())
	for name := range o.namespaces {
		subjects = append(subjects, rules.Ref{Kind: rules.KindNamespace, Name: name})
	}
	return slices.DeleteFunc(subjects, rules.Ref.IsZero)
}

func (o *overlay) Object(ref rules.Ref) (*plan.Object, bool) {
	if o.hides(ref) {
		return o.objects[ref], true
	}
	return o.Cluster.Object(ref)
}

func (o *overlay) Namespace(name string) *rules.Namespace {
	return cmp.Or(o.namespaces[name], o.Cluster.Namespace(name))
}

func (o *overlay) Namespaces(hints []rules.Hint) []*rules.Namespace {
	unchanged := slices.DeleteFunc(o.Cluster.Namespaces(hints), func(ns *rules.Namespace) bool { return o.namespaces[ns.Name] != nil })
	return slices.AppendSeq(unchanged, maps.Values(o.namespaces))
}

func (o *overlay) MirrorsOf(source rules.Ref) []rules.Ref {
	return append(slices.DeleteFunc(o.Cluster.MirrorsOf(source), o.hides), o.mirrors.List(source)...)
}

func (o *overlay) AutoSources(mirror rules.Ref, ns *rules.Namespace) []*plan.Object {
	sources := slices.DeleteFunc(o.Cluster.AutoSources(mirror, ns), func(source *plan.Object) bool { return o.hides(source.Ref) })
	for ref := range o.pushers.Members(rules.Ref{Kind: mirror.Kind, Name: mirror.Name}) {
		sources = append(sources, o.objects[ref])
	}
	slices.SortFunc(sources, func(a, b *plan.Object) int { return rules.CompareRefs(a.Ref, b.Ref) })
	return sources
}

func (o *overlay) Certificates(secret rules.Ref) ([]*certmanager.Certificate, bool) {
	found, known := o.Cluster.Certificates(secret)
	found = slices.DeleteFunc(found, func(c *certmanager.Certificate) bool { return o.certificates[c.Ref] != nil })
	for _, ref := range rules.SortRefs(o.claimers.List(secret)) {
		found = append(found, o.certificates[ref])
	}
	return found, known
}

// noCluster is the base of an overlay that has no cluster to look at. It holds no object, and knows nothing of any namespace.
type noCluster struct{}

func (noCluster) Object(rules.Ref) (*plan.Object, bool)                     { return nil, true }
func (noCluster) Certificates(rules.Ref) ([]*certmanager.Certificate, bool) { return nil, true }
func (noCluster) AutoSources(rules.Ref, *rules.Namespace) []*plan.Object    { return nil }
func (noCluster) MirrorsOf(rules.Ref) []rules.Ref                           { return nil }
func (noCluster) Namespaces([]rules.Hint) []*rules.Namespace                { return nil }
func (noCluster) MissingSince(rules.Ref) time.Time                          { return time.Time{} }
func (noCluster) Fresh(rules.Ref) bool                                      { return true }

func (noCluster) Namespace(name string) *rules.Namespace {
	return &rules.Namespace{Name: name, Exists: rules.Unknown}
}
