package clusters

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
)

// Cluster is one cluster that holds mirrors, which may be the hub itself.
// Its Store has the mirrors. For what concerns sources, a Cluster asks the hub's store.
type Cluster struct {
	*store.Store
	set      *Set
	listener atomic.Pointer[Listener]
}

// Listener hears of the changes that concern one cluster's mirrors.
type Listener interface {
	store.Listener
	// SourceChanged tells another cluster of a source in the hub.
	SourceChanged(source object.Ref)
}

// Listen sends changes to the one listener that a Cluster may have, until stop is called.
func (c *Cluster) Listen(listener Listener) (stop func()) {
	c.listener.Store(&listener)
	stopStore := c.Store.Listen(listener)
	return func() {
		stopStore()
		c.listener.Store(nil)
	}
}

func (c *Cluster) tellRelisted(kind object.Kind) {
	if listener := c.listener.Load(); listener != nil {
		(*listener).Relisted(kind, "")
	}
}

func (c *Cluster) tellSourceChanged(source object.Ref) {
	if listener := c.listener.Load(); listener != nil {
		(*listener).SourceChanged(source)
	}
}

func (c *Cluster) hub() *store.Store { return c.set.Hub.Store }

func (c *Cluster) isHub() bool { return c == c.set.Hub }

// World is what the planner may know now, for the mirrors in this cluster.
func (c *Cluster) World() plan.World {
	return plan.World{
		Source:     c.hub(),
		Target:     c,
		TargetName: c.Name(),
		Contexts:   c.set,
		Memory:     plan.NoMemory{},
		Scope:      *c.Scope(),
		Now:        time.Now(),
	}
}

// SyncedWorlds has the World of each cluster that has been listed, whether this or another.
func (c *Cluster) SyncedWorlds() (worlds []plan.World) {
	for _, cluster := range c.set.All() {
		if cluster.Synced() {
			worlds = append(worlds, cluster.World())
		}
	}
	return worlds
}

// Fresh implements plan.Cluster. In another cluster every watcher counts, so that
// nothing is deleted there while reflector_cluster_healthy is 0.
func (c *Cluster) Fresh(ref object.Ref) bool {
	if c.isHub() {
		return c.Store.Fresh(ref)
	}
	return c.healthy()
}

func (c *Cluster) healthy() bool {
	return c.set.FileError() == nil && c.Monitor().StaleWatchers() == nil
}

// IsAutoMirrorName reports whether any source gives its automatic mirrors the object's kind and name.
func (c *Cluster) IsAutoMirrorName(ref object.Ref) bool { return c.hub().IsAutoMirrorName(ref) }

// NamesIn lists, in order, the mirrors in a namespace, and the names that sources may want there.
func (c *Cluster) NamesIn(namespace string) []object.Ref {
	refs := c.MirrorsIn(namespace)
	for _, wanted := range c.hub().PushesInto(c.Namespace(namespace)) {
		wanted.Cluster = c.Name()
		refs = append(refs, wanted)
	}
	return object.SortRefs(refs)
}

// ObjectsToCheck lists, in order, the hub's objects that have or want a mirror here.
// The hub's own list also has every other object that may have Warnings.
func (c *Cluster) ObjectsToCheck() []object.Ref {
	refs := c.Store.ObjectsToCheck()
	if c.isHub() {
		return refs
	}
	refs = slices.DeleteFunc(refs, func(ref object.Ref) bool { return ref.Cluster != "" })
	for _, source := range c.hub().Sources() {
		if source.Rules.PushesTo(c.Name()) {
			refs = append(refs, source.Ref)
		}
	}
	return object.SortRefs(refs)
}

// ObjectsToCheckIn is ObjectsToCheck for one of --watch-namespaces, or for all if the namespace is empty.
func (c *Cluster) ObjectsToCheckIn(namespace string) []object.Ref {
	if namespace == "" {
		return c.ObjectsToCheck()
	}
	return c.Store.ObjectsToCheckIn(namespace)
}

// Prefetch reads a source, and lists its unread mirrors here if that is cheaper than a read of each.
func (c *Cluster) Prefetch(ctx context.Context, ref object.Ref) (err error) {
	source, _ := c.hub().Object(ref)
	if source == nil || !source.Rules.Shares() || !c.Scope().Reads(ref.Namespace) {
		return nil
	}
	if source.Body == nil {
		var read plan.ReadResult
		read, err = c.hub().Read(ctx, plan.Read{What: plan.ReadSource, Ref: ref})
		source = read.Object
	}
	if err != nil || source == nil || source.Body == nil {
		return err
	}
	return c.PrefetchMirrors(ctx, source)
}

// UnloadIfUnused lets the hub forget the values of a source that has no mirror in any cluster.
func (c *Cluster) UnloadIfUnused(ref object.Ref) {
	if source, _ := c.hub().Object(ref); source != nil && source.WorthUnloading() && !c.set.HasMirrors(ref) {
		c.hub().Unload(source)
	}
}

// PrefetchAll reads every source and mirror of a kind in one list, if they are most of what the cluster holds.
// It does not bound memory, so it is for commands alone.
func (c *Cluster) PrefetchAll(ctx context.Context, kind object.Kind) error {
	return c.PrefetchKind(ctx, kind, c.ObjectsToCheck())
}
