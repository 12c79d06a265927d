package mirror

import (
	"cmp"
	"context"
	"slices"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// This file finds the mirrors that a change concerns, and queues a turn for each. That takes two steps.
// The methods of clusters.Listener run under a cache's lock, so they only queue a check. A worker then makes the check.

// ObjectChanged implements clusters.Listener, as do the methods that follow.
func (r *run) ObjectChanged(ref object.Ref, old, updated *plan.Object) {
	asMirror := r.cluster.IsAutoMirrorName(ref)
	asSource := r.cluster.HasMirrors(ref)
	lane := ref
	for _, o := range []*plan.Object{old, updated} {
		if o == nil {
			continue
		}
		mirror := o.Rules.Mirror
		asSource = asSource || o.HasOwnRules()
		asMirror = asMirror || mirror != nil
		if mirror != nil && mirror.Valid() {
			lane = mirror.Source
		}
		if o.IsBackup() && updated == nil {
			r.add(queue.SyncMirror, ref.At(ref.Namespace, mirror.BackupOf), lane) // The backup may have been in the way.
		}
	}
	if asMirror {
		r.add(queue.SyncMirror, ref, lane)
	}
	if asSource {
		r.SourceChanged(ref)
	}
}

func (r *run) SourceChanged(source object.Ref) {
	r.reporter.Changed(r.cluster.Name(), source)
	r.add(queue.CheckSource, source, source)
}

func (r *run) NamespaceChanged(namespace object.Ref) {
	for _, kind := range r.cluster.Kinds() {
		r.queues[kind].Add(queue.Item{Task: queue.CheckNamespace, Ref: namespace}, namespace)
	}
}

func (r *run) CertificateChanged(secret object.Ref) {
	r.add(queue.SyncMirror, secret, secret)
	if secret.Cluster == "" {
		r.add(queue.CheckSource, secret, queue.RoutineLane)
	}
}

func (r *run) AccountChanged(account object.Ref) {
	r.add(queue.SyncAccount, account, account.NamespaceRef())
}

func (r *run) Relisted(kind object.Kind) {
	task := queue.CheckAll
	if kind == object.KindServiceAccount {
		task = queue.CheckAllAccounts
	}
	r.add(task, object.Ref{Kind: kind}, queue.RoutineLane)
}

// checkSource queues every mirror that the source has, wants or once wanted.
func (r *run) checkSource(ctx context.Context, turn *queue.Turn) {
	source := turn.Ref
	r.reporter.Checked(source)
	// Each mirror repeats a read that fails here, and reports the error. But the queue must hear of a server in trouble.
	err := r.cluster.Prefetch(ctx, source)
	if kube.ClassOf(err).ServerWide() && ctx.Err() == nil {
		_, failingFor := turn.Blame(source, err)
		if r.once.outOfPatience(failingFor) {
			turn.GiveUp()
		}
	}
	for _, kind := range r.cluster.Kinds() {
		r.queues[kind].RedoInFlight()
	}
	r.queueAccounts(source, source)
	r.fanOut(source, append(plan.Targets(r.world(), source), r.unmet.of(source)...))
}

// checkNamespace does work for each source that may want the namespace, but none for each other namespace.
func (r *run) checkNamespace(kind object.Kind, namespace object.Ref) {
	r.queues[kind].RedoInFlight()
	if r.accounts != nil && kind == object.KindSecret {
		// A pull secret in the namespace itself may have begun or ceased to pass its own lists.
		for _, account := range r.accounts.In(namespace.Name) {
			r.add(queue.SyncAccount, account, namespace)
		}
	}
	w := r.cluster.World()
	names := slices.DeleteFunc(ofKind(kind, r.cluster.NamesIn(namespace.Name)), func(ref object.Ref) bool {
		// The index may promise too much, and a name that nothing wants should cost no turn.
		d := plan.Decide(w, ref)
		return d.Current == nil && len(d.Statuses()) == 0
	})
	r.fanOut(namespace, append(names, ofKind(kind, r.unmet.of(namespace))...))
}

// checkAll queues a check of every source that has mirrors of the kind, or wants some.
func (r *run) checkAll(kind object.Kind) {
	for _, ref := range r.cluster.ObjectsToCheck() {
		switch {
		case ref.Kind == kind:
			r.add(queue.CheckSource, ref, queue.RoutineLane)
		case ref.Kind == object.KindNamespace:
			r.reporter.Queued("", ref, nil)
		case ref.Kind == object.KindSecret && r.feedsConfigMaps(ref):
			// The Secret may have had its turn before the ConfigMaps were listed.
			r.fanOut(ref, ofKind(kind, plan.Targets(r.world(), ref)))
		}
	}
}

func (r *run) feedsConfigMaps(secret object.Ref) bool {
	w := r.world()
	mirrors := w.Target.MirrorsOf(secret)
	if source, _ := w.Source.Object(secret); source != nil {
		mirrors = append(mirrors, source.MirrorsIn("")...)
	}
	return len(ofKind(object.KindConfigMap, mirrors)) > 0
}

// fanOut queues the mirrors, in the lane of the source or the namespace that has changed.
func (r *run) fanOut(cause object.Ref, mirrors []object.Ref) {
	r.reporter.Queued(r.cluster.Name(), cause, mirrors)
	for _, mirror := range mirrors {
		r.add(queue.SyncMirror, mirror, cause)
	}
}

// queueAccounts queues the ServiceAccounts that may name the Secret.
func (r *run) queueAccounts(secret, lane object.Ref) {
	if r.accounts == nil {
		return
	}
	for _, account := range r.accounts.Concerning(secret) {
		r.add(queue.SyncAccount, account, lane)
	}
}

// queueDependents queues what depends on how a mirror stands, which can change with no write to
// the mirror: its backup, the ServiceAccounts that may name it, and the ConfigMaps that pull from it.
func (r *run) queueDependents(d plan.Decision) {
	lane := cmp.Or(d.Source, d.Mirror)
	if backup, _ := r.cluster.World().Target.Object(plan.BackupRef(d.Mirror)); backup.IsBackup() {
		r.add(queue.SyncMirror, backup.Ref, lane)
	}
	r.queueAccounts(d.Mirror, lane)
	if d.Mirror.Kind == object.KindSecret && r.cluster.HasMirrors(d.Mirror) {
		for _, configMap := range ofKind(object.KindConfigMap, plan.Copies(r.world(), d.Mirror)) {
			r.add(queue.SyncMirror, configMap, lane)
		}
	}
}

// ofKind filters in place.
func ofKind(kind object.Kind, refs []object.Ref) []object.Ref {
	return slices.DeleteFunc(refs, func(ref object.Ref) bool { return ref.Kind != kind })
}
