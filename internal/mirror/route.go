package mirror

import (
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file is the store's Listener. Its methods run under a cache's lock, so they
// only queue a task. Workers then find the mirrors that are affected (fanout.go).

func (r *run) ObjectChanged(ref rules.Ref, old, updated *plan.Object) {
	asMirror, asSource, lane := r.store.Pushed(ref), r.store.Reflected(ref), ref
	for _, o := range []*plan.Object{old, updated} {
		if o == nil {
			continue
		}
		asSource = asSource || o.HasOwnRules()
		if mirror := o.Rules.Mirror; mirror != nil {
			if asMirror = true; mirror.Valid() {
				lane = mirror.Source
				r.holds.recount(mirror.Source)
			}
		}
	}
	if asMirror {
		r.add(queue.SyncMirror, ref, lane)
	}
	if asSource {
		r.SourceChanged(ref)
	}
}

func (r *run) SourceChanged(source rules.Ref) {
	r.holds.recount(source)
	r.reporter.Changed(r.store.Name(), source)
	r.add(queue.CheckSource, source, source)
}

func (r *run) RemotesChanged() {
	select {
	case r.remotes.changed <- struct{}{}:
	default:
	}
}

func (r *run) NamespaceChanged(namespace rules.Ref) {
	r.holds.recountAll()
	for _, kind := range r.store.Kinds() {
		r.queues[kind].Add(queue.Item{Task: queue.CheckNamespace, Ref: namespace}, namespace)
	}
}

func (r *run) CertificateChanged(secret rules.Ref) {
	r.holds.recount(secret)
	r.add(queue.SyncMirror, secret, secret)
	if secret.Cluster == "" {
		r.add(queue.CheckSource, secret, queue.RoutineLane)
	}
}

func (r *run) AccountChanged(account rules.Ref) {
	r.add(queue.SyncMirror, account, account.NamespaceRef())
}

func (r *run) Relisted(kind rules.Kind) {
	r.add(queue.CheckAll, rules.Ref{Kind: kind}, queue.RoutineLane)
}

func (r *run) add(task queue.Task, ref, lane rules.Ref) {
	r.queues[ref.Kind].Add(queue.Item{Task: task, Ref: ref}, lane)
}
