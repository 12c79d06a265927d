package store

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Events lists the controller's Warnings that match a field selector, in one namespace or in all. The newest is first.
func (s *Store) Events(ctx context.Context, namespace, selector string) (warnings []plan.Warning, err error) {
	request := kube.Request{Verb: "list", Resource: "events"}
	result, err := s.anyResource().send(ctx, request, func(c rest.Interface) *rest.Request {
		return c.Get().
			NamespaceIfScoped(namespace, namespace != "").
			Param("fieldSelector", "source="+FieldManager+","+selector)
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
			Ref:      object.Ref{Kind: object.Kind(about.Kind), Namespace: about.Namespace, Name: about.Name},
			UID:      about.UID,
			Occurred: event.LastTimestamp.Time,
			// Whoever may make Events in a namespace can have written the reason and the message.
			Problem: problem.Problem{
				Reason: problem.Reason(display.Printable(event.Reason)),
				Cause:  display.Printable(event.Message),
			},
			Failure: plan.FailureIn(event.Annotations),
			Effect:  plan.Effect(event.Annotations[plan.EffectKey]),
		})
	}
	slices.SortStableFunc(warnings, func(a, b plan.Warning) int { return b.Occurred.Compare(a.Occurred) })
	return warnings, nil
}
