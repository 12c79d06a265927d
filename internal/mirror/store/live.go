package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file has the requests that go past the caches. Most are for the commands.

// Whole is an object with all that the caches leave out.
type Whole struct {
	Meta *metav1.ObjectMeta
	// Body is nil for a Namespace.
	Body *plan.Body
	// asSent is set for the answer to a write whose content no webhook has changed.
	asSent bool
}

// GetWhole reads a Secret, a ConfigMap or a Namespace, and returns nil if there is none.
func (s *Store) GetWhole(ctx context.Context, ref rules.Ref) (*Whole, error) {
	if s = s.For(ref.Cluster); ref.Kind == rules.KindNamespace {
		return s.getWholeNamespace(ctx, ref.Name)
	}
	whole, err := s.fetch(ctx, "get", ref, func(c rest.Interface) *rest.Request { return c.Get().Name(ref.Name) })
	if kube.ClassOf(err) == kube.NotFound {
		err = nil
	}
	return whole, err
}

func (s *Store) getWholeNamespace(ctx context.Context, name string) (_ *Whole, err error) {
	var meta *metav1.ObjectMeta
	if poller := s.namespaces.pollers[name]; poller != nil {
		meta, err = poller.fetch(ctx, s.anyResource())
	} else {
		meta, err = s.listOneNamespace(ctx, s.anyResource(), name)
	}
	if meta == nil {
		return nil, err
	}
	return &Whole{Meta: meta}, nil
}

func (s *Store) anyResource() *resource { return s.resources[s.Kinds()[0]] }

// Describe returns what the cache would hold of the object, and its content too.
func (s *Store) Describe(kind rules.Kind, whole *Whole) *plan.Object {
	o := s.describe(s.resources[kind], whole, time.Now())
	if !o.Foreign {
		o.Body.Content = whole.Body.Content
	}
	return o
}

// DescribeNamespace is Describe for a Namespace.
func DescribeNamespace(whole *Whole, scope rules.Scope) *rules.Namespace {
	ns := shrinkNamespace(whole.Meta)
	if scope.Watched != nil {
		ns.Labels = nil // No watch follows them, so a selector grants nothing.
	}
	return ns
}

// Declared returns a test of whether an earlier apply set a key, such as metadata, labels, env.
// The next apply removes such a key if it leaves it out, and keeps any other.
func (w *Whole) Declared() func(path ...string) bool {
	lastApplied := json.RawMessage(w.Meta.Annotations[corev1.LastAppliedConfigAnnotation])
	appliers := slices.DeleteFunc(parseManagers(w.Meta.ManagedFields, false), func(m *manager) bool {
		// Helm 3 keeps its own record of what it has applied.
		return m.Operation != metav1.ManagedFieldsOperationApply && m.Manager != "helm"
	})
	return func(path ...string) bool {
		value, fields := lastApplied, fieldpath.Path{}
		for _, name := range path {
			var children map[string]json.RawMessage
			_ = json.Unmarshal(value, &children) // What is no JSON object has no children.
			value, fields = children[name], append(fields, fieldpath.PathElement{FieldName: &name})
		}
		return value != nil || slices.ContainsFunc(appliers, func(m *manager) bool { return m.fields.Has(fields) })
	}
}

// Events lists the controller's Warnings in a namespace, or in all, that match a field selector. The newest comes first.
func (s *Store) Events(ctx context.Context, namespace, selector string) (warnings []plan.Warning, err error) {
	request := kube.Request{Verb: "list", Resource: "events"}
	result, err := s.anyResource().send(ctx, request, func(c rest.Interface) *rest.Request {
		return c.Get().NamespaceIfScoped(namespace, namespace != "").Param("fieldSelector", "source="+FieldManager+","+selector)
	})
	if err != nil {
		return nil, err
	}
	list, ok := result.(*corev1.EventList)
	if !ok {
		return nil, request.Explain(kube.ErrWrongAnswer)
	}
	for _, event := range list.Items {
		about := event.InvolvedObject
		warnings = append(warnings, plan.Warning{
			Ref: rules.Ref{Kind: rules.Kind(about.Kind), Namespace: about.Namespace, Name: about.Name}, UID: about.UID, Occurred: event.LastTimestamp.Time,
			// Whoever may make Events in a namespace can write these.
			Problem: rules.Problem{Reason: rules.Reason(rules.Printable(event.Reason)), Cause: rules.Printable(event.Message)},
		})
	}
	slices.SortStableFunc(warnings, func(a, b plan.Warning) int { return b.Occurred.Compare(a.Occurred) })
	return warnings, nil
}

// Peers returns the other controller whose annotations each object has. Only a store that is ReadOnly knows them.
func (s *Store) Peers() map[rules.Ref]string {
	s.peers.mu.Lock()
	defer s.peers.mu.Unlock()
	return maps.Clone(s.peers.tools)
}

// peers holds what Peers returns.
type peers struct {
	mu    sync.Mutex
	tools map[rules.Ref]string
}

func (p *peers) note(ref rules.Ref, annotations map[string]string) {
	if tool := rules.PeerTool(annotations); tool != "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.tools == nil {
			p.tools = map[rules.Ref]string{}
		}
		p.tools[ref] = tool
	}
}
