package mirror

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reflector/reflector/internal/annotation"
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
	switch {
	case asSource && onlyRefilled(old, updated):
		// The write of the next link will tell the one after it.
		r.queueCheck(queue.CheckSource, ref)
	case asSource:
		r.SourceChanged(ref)
	}
}

// onlyRefilled reports whether the object is a link of a chain whose rules are as they were.
func onlyRefilled(old, updated *plan.Object) bool {
	if old == nil || updated == nil || old.Rules.Mirror == nil || !plan.SameLink(old, updated) {
		return false
	}
	return maps.Equal(rulesIn(old), rulesIn(updated))
}

func rulesIn(o *plan.Object) map[string]string {
	found := maps.Collect(annotation.Ours(o.Annotations))
	maps.DeleteFunc(found, func(key, _ string) bool { return annotation.Key(key).Row().On == annotation.Mark })
	return found
}

func (r *run) SourceChanged(source object.Ref) { r.queueCheck(queue.CheckChain, source) }

func (r *run) queueCheck(task queue.Task, source object.Ref) {
	r.reporter.Changed(r.cluster.Name(), source)
	r.add(task, source, source)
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

func (r *run) Relisted(kind object.Kind, namespace string) {
	task := queue.CheckAll
	if kind == object.KindServiceAccount {
		task = queue.CheckAllAccounts
	}
	r.add(task, object.Ref{Kind: kind, Namespace: namespace}, queue.RoutineLane)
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
	targets := r.unmet.of(source)
	if turn.Task == queue.CheckChain {
		targets = append(plan.Targets(r.world(), source), targets...)
	} else {
		targets = append(plan.DirectTargets(r.world(), source), targets...)
	}
	r.fanOut(source, targets)
	r.rollouts.queueCheck(source, false)
	if len(targets) == 0 {
		r.cluster.UnloadIfUnused(source)
	}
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
// After a list of one namespace, it takes only the sources there, and the mirrors there.
func (r *run) checkAll(kind object.Kind, namespace string) {
	if namespace != "" {
		r.checkNamespace(kind, object.Ref{Kind: object.KindNamespace, Name: namespace})
	}
	for _, ref := range r.cluster.ObjectsToCheckIn(namespace) {
		switch {
		case ref.Kind == kind:
			r.add(queue.CheckSource, ref, queue.RoutineLane)
		case ref.Kind == object.KindNamespace:
			r.reporter.Queued("", ref, nil)
		case ref.Kind == object.KindSecret && r.feedsConfigMaps(ref):
			// The Secret may have had its turn before the ConfigMaps were listed.
			r.fanOut(ref, ofKind(kind, plan.DirectTargets(r.world(), ref)))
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
// the mirror: its backup, the ServiceAccounts that may name it, and the later links of its chain.
func (r *run) queueDependents(d plan.Decision) {
	lane := cmp.Or(d.Source, d.Mirror)
	if backup, _ := r.cluster.World().Target.Object(plan.BackupRef(d.Mirror)); backup.IsBackup() {
		r.add(queue.SyncMirror, backup.Ref, lane)
	}
	r.queueAccounts(d.Mirror, lane)
	r.queueLaterLinks(d)
	if d.Reason == plan.NoPublicKey && r.memory.suspectLinks(plan.Upstream(r.world(), d.Mirror)) {
		r.add(queue.SyncMirror, d.Mirror, lane) // A link may have recovered before it was suspected.
	}
}

func (r *run) queueLaterLinks(d plan.Decision) {
	if !r.memory.noteLink(d) {
		return
	}
	for _, copied := range plan.Copies(r.world(), d.Mirror) {
		r.add(queue.SyncMirror, copied, cmp.Or(d.Source, d.Mirror))
	}
}

// ofKind filters in place.
func ofKind(kind object.Kind, refs []object.Ref) []object.Ref {
	return slices.DeleteFunc(refs, func(ref object.Ref) bool { return ref.Kind != kind })
}
