package mirror

import (
	"cmp"
	"context"
	"slices"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file has the tasks that turn a change into the mirrors which need a turn.

func (w *worker) checkAll() {
	if w.kind == rules.KindServiceAccount {
		for _, account := range w.store.AllAccounts() {
			w.add(queue.SyncMirror, account, queue.RoutineLane)
		}
		return
	}
	for _, ref := range w.store.Subjects() {
		switch {
		case ref.Kind == w.kind:
			w.add(queue.CheckSource, ref, queue.RoutineLane)
		case ref.Kind == rules.KindNamespace:
			w.reporter.Queued("", ref, nil)
		case w.feedsConfigMaps(ref):
			// The Secret may have had its turn before the ConfigMaps were listed.
			w.fanOut(ref, w.ownKind(plan.Targets(w.world(), ref)))
		}
	}
}

func (w *worker) feedsConfigMaps(ref rules.Ref) bool {
	isConfigMap := func(ref rules.Ref) bool { return ref.Kind == rules.KindConfigMap }
	source, _ := w.store.Object(ref)
	return ref.Kind == rules.KindSecret && (source != nil && slices.ContainsFunc(source.MirrorsIn(""), isConfigMap) || slices.ContainsFunc(w.store.MirrorsOf(ref), isConfigMap))
}

func (w *worker) ownKind(refs []rules.Ref) []rules.Ref {
	return slices.DeleteFunc(refs, func(ref rules.Ref) bool { return ref.Kind != w.kind })
}

// checkNamespace does work for each source that may want the namespace, but none for each other namespace.
func (w *worker) checkNamespace(namespace rules.Ref) {
	w.queues[w.kind].RedoInFlight()
	world := w.world()
	names := slices.DeleteFunc(w.ownKind(w.store.NamesIn(w.store.Namespace(namespace.Name))), func(ref rules.Ref) bool {
		// An index may promise too much, and a name that nothing wants should cost no turn.
		d := plan.Decide(world, ref)
		return d.Current == nil && len(d.Statuses()) == 0
	})
	w.fanOut(namespace, append(names, w.ownKind(w.unmet.of(namespace))...))
}

// checkSource queues every mirror that the source has, wants or once wanted.
func (w *worker) checkSource(ctx context.Context, turn *queue.Turn) {
	w.reporter.Checked(turn.Ref)
	// Most errors are ignored here, as each mirror repeats the read and reports them. The queue must hear of a server in trouble.
	if err := w.store.Prefetch(ctx, turn.Ref); kube.ClassOf(err).ServerWide() && ctx.Err() == nil {
		if _, failingFor := turn.Blame(turn.Ref, err); w.once != nil && failingFor > w.once.patience {
			turn.GiveUp()
		}
	}
	for _, kind := range w.store.Kinds() {
		w.queues[kind].RedoInFlight()
	}
	w.fanOut(turn.Ref, append(plan.Targets(w.world(), turn.Ref), w.unmet.of(turn.Ref)...))
}

// fanOut queues the mirrors in the lane of the source or namespace that has changed.
func (r *run) fanOut(cause rules.Ref, mirrors []rules.Ref) {
	r.reporter.Queued(r.store.Name(), cause, mirrors)
	for _, mirror := range mirrors {
		r.add(queue.SyncMirror, mirror, cause)
	}
}

// queueDependents queues what depends on how a Secret mirror stands, which can change with no write to it:
// the ServiceAccounts that may name it, and the ConfigMaps that pull from it.
func (r *run) queueDependents(d plan.Decision) {
	dependents := r.store.AccountsConcerning(d.Mirror)
	if d.Mirror.Kind == rules.KindSecret && r.store.Reflected(d.Mirror) {
		dependents = append(dependents, slices.DeleteFunc(plan.Copies(r.world(), d.Mirror), func(ref rules.Ref) bool { return ref.Kind == rules.KindSecret })...)
	}
	for _, ref := range dependents {
		r.add(queue.SyncMirror, ref, cmp.Or(d.Source, d.Mirror))
	}
}
