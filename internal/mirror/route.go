package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// ObjectChanged implements store.Listener.
func (r *reconciler) ObjectChanged(key rules.Key, old, updated *plan.Object) {
	asMirror, asSource, lane := r.store.Pushed(key.Name), r.store.Reflected(key), key
	for _, o := range []*plan.Object{old, updated} {
		if o == nil {
			continue
		}
		asSource = asSource || o.HasOwnRules()
		if mirror := o.Rules.Mirror; mirror != nil {
			// In its source's lane, the echo of a write cannot overtake the rest of a fan-out.
			asMirror, lane = true, mirror.Source
		}
	}
	if asMirror {
		r.queue.add(item{checkMirror, key}, lane)
	}
	if asSource {
		r.ledger.noteChange(key, time.Now())
		r.queue.add(item{checkSource, key}, urgent)
	}
}

// NamespaceChanged implements store.Listener.
func (r *reconciler) NamespaceChanged(name string) {
	r.queue.add(item{checkNamespace, rules.Key{Namespace: name}}, urgent)
}

// CertificateChanged implements store.Listener.
func (r *reconciler) CertificateChanged(secret rules.Key) {
	r.queue.add(item{checkMirror, secret}, routine)
	r.queue.add(item{checkSource, secret}, routine)
}

// CheckAll implements store.Listener.
func (r *reconciler) CheckAll() { r.queue.add(item{task: checkAll}, urgent) }

func (r *reconciler) checkAll() {
	r.history.prune()
	for _, key := range r.store.Subjects() {
		r.queue.add(item{checkSource, key}, routine)
	}
}

// checkNamespace does work for each source, but none for each other namespace.
func (r *reconciler) checkNamespace(name string) {
	keys := r.store.MirrorsIn(name)
	for _, mirror := range r.store.PushedNames() {
		keys = append(keys, rules.Key{Namespace: name, Name: mirror})
	}
	keys = slices.DeleteFunc(keys, func(key rules.Key) bool {
		return len(plan.Decide(r.store, key).Verdicts()) == 0 && r.ledger.state(key) == "" && !r.queue.busy(item{checkMirror, key})
	})
	r.fanOut(keys, rules.Key{Namespace: name}, time.Now())
	if r.store.SpeaksForNamespaces() {
		r.ledger.touch(rules.Key{Namespace: name})
	}
}

// checkSource queues every mirror that the source has, wants or once wanted.
func (r *reconciler) checkSource(ctx context.Context, key rules.Key) error {
	since := r.ledger.takeChange(key)
	err := r.store.Prefetch(ctx, key)

	r.fanOut(append(r.store.Targets(key), r.ledger.mirrorsOf(key)...), key, since)
	r.ledger.touch(key)

	if kube.ClassOf(err).General() {
		return err
	}
	// Each mirror meets any other failure for itself, and reports it.
	return nil
}

func (r *reconciler) fanOut(keys []rules.Key, lane rules.Key, since time.Time) {
	slices.SortFunc(keys, rules.CompareKeys)
	for _, key := range slices.Compact(keys) {
		// Counted now, as a worker may be long in coming.
		if d := plan.Decide(r.store, key); d.Action != plan.None {
			r.ledger.expect(d.Verdict, since)
		}
		r.queue.add(item{checkMirror, key}, lane)
	}
}
