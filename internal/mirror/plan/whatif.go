package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file asks what a namespace could get from a source, whatever objects the namespace has now.
// The source must have its content, as must each link before it.

// Grant is the keys that a mirror would get, and the rule that lets its namespace in.
type Grant struct {
	// Mirror has no name if it is a direct one.
	Mirror object.Ref
	// Content knows the keys. It is nil if the mirror would get none.
	Content *object.Content
	Cause
}

// WouldPush lists the automatic mirrors that the namespace would get, if their names were free.
func WouldPush(w World, source *Object, ns *rules.Namespace) (grants []Grant) {
	if ns.Terminating || source.Ignored() || !w.Scope.Reads(source.Ref.Namespace) || !w.Scope.Writes(ns.Name, true) {
		return nil
	}
	for _, mirror := range source.MirrorsIn(ns.Name) {
		mirror.Cluster = w.TargetName
		permission := Wants(source, mirror, ns)
		if permission.Answer != rules.Yes || !w.Scope.Mirrors(mirror.Kind) {
			continue
		}
		freeName := Decision{Status: Status{Mirror: mirror}, namespace: ns}
		d := candidate{source: source, permission: permission}.decision(freeName)
		fill(w, &d)
		if grant := d.grant(w); grant.Content != nil {
			grants = append(grants, grant)
		}
	}
	return grants
}

// WouldFill lists what an empty direct mirror in one of the hub's namespaces would get, for each kind of mirror.
func WouldFill(w World, source *Object, ns *rules.Namespace) (grants []Grant) {
	for _, kind := range object.MirroredKinds {
		if ns.Terminating || !w.Scope.Mirrors(kind) || kind == object.KindSecret && source.Ref.Kind != kind {
			continue
		}
		stub := emptyStub(object.Ref{Kind: kind, Namespace: ns.Name}, source.Ref)
		d := Decision{Status: Status{Mirror: stub.Ref}, Current: stub, namespace: ns}
		judgeExisting(w, &d)
		if grant := d.grant(w); grant.Content != nil {
			grants = append(grants, grant)
		}
	}
	return grants
}

func emptyStub(ref, source object.Ref) *Object {
	var secretType corev1.SecretType
	if ref.Kind == object.KindSecret {
		secretType = corev1.SecretTypeOpaque
	}
	stub := &Object{Ref: ref, Rules: rules.Rules{Mirror: &rules.Mirror{Source: source}}}
	stub.SetBody(object.NewBody(secretType, object.NewContent()))
	return stub
}

// grant takes a decision that has not met the gates.
// Of those, only the ones count that no change in the namespace could open.
func (d Decision) grant(w World) Grant {
	if d.given == nil || protectedName(w, d).Reason != 0 || liveCredential(w, d).Reason != 0 {
		return Grant{}
	}
	return Grant{Mirror: d.Mirror, Content: d.given.WithoutValues(), Cause: d.ExplainAccess()}
}

// ExplainAccess names the list or the selector that lets a mirror in. If none does, it says how the mirror stands.
func (d Decision) ExplainAccess() Cause {
	if d.Permission.Answer != rules.Yes || d.SourceObject == nil {
		return d.Explain()
	}
	cause := d.explainGrant()
	if passed := d.SourceObject.Rules.Source.PassedRules(d.namespace, d.Automatic); passed != nil {
		cause.Rule = passed[0].Name()
	}
	return cause
}
