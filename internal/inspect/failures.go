package inspect

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// findFailures returns the problem of each mirror whose write the API server refuses. Only a write can show
// that, so it goes by the controller's WriteFailed Events. An Event outlasts its problem, so it counts only
// for a mirror that still needs a write. With no right to Events, there are none.
func findFailures(ctx context.Context, s *store.Store, decisions []plan.Decision) map[rules.Ref]rules.Problem {
	failures := map[rules.Ref]rules.Problem{}
	if !slices.ContainsFunc(decisions, func(d plan.Decision) bool { return d.Action != plan.None }) {
		return failures
	}
	namespaces, events := s.Scope().Watched, map[rules.Ref][]plan.Warning{}
	if namespaces == nil {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		found, _ := s.Events(ctx, namespace, "reason="+string(rules.WriteFailed))
		for _, event := range found {
			events[event.Ref] = append(events[event.Ref], event)
		}
	}
	for _, d := range decisions {
		subject, _ := s.Object(d.Subject())
		for _, event := range events[d.Subject()] {
			cause, concerns := plan.Concerning(event.Cause, d.Status)
			if d.Action != plan.None && concerns && subject != nil && subject.UID == event.UID && strings.Contains(cause, "cannot ") {
				failures[d.Mirror] = rules.Problem{Reason: rules.WriteFailed, Cause: cause}
				break
			}
		}
	}
	return failures
}

// dryRunCommand has the API server judge a write like the one that it refused. The values are placeholders,
// and copied annotations are left out, as some tools keep data in them.
func dryRunCommand(d plan.Decision) string {
	if d.Account != nil {
		return fmt.Sprintf(`kubectl -n %s patch serviceaccount/%s --dry-run=server -p '{"imagePullSecrets":[{"name":"example"}]}'`, d.Mirror.Namespace, d.Mirror.Name)
	}
	if d.Action == plan.Delete {
		return fmt.Sprintf("%s -n %s delete %s/%s --dry-run=server", kubectl(d.Mirror.Cluster), d.Mirror.Namespace, d.Mirror.Kind.Singular(), d.Mirror.Name)
	}
	desired := plan.Stamp(d, d.SourceObject.SeenAt)
	object := corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: string(d.Mirror.Kind)},
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Mirror.Namespace, Name: d.Mirror.Name, Labels: desired.Labels, Annotations: maps.Collect(rules.Ours(desired.Annotations))},
		Type:       desired.Body.Type, Data: map[string][]byte{},
	}
	for _, key := range desired.Body.Content.Keys() {
		object.Data[key] = []byte("{}") // Valid for a pull secret too.
	}
	text, _ := json.Marshal(object) // Strings and bytes always encode.
	verb := "create"
	if d.Action == plan.Update {
		verb = "replace"
	}
	return fmt.Sprintf("printf %%s %s |\n  %s %s --dry-run=server -f -", shellQuote(string(text)), kubectl(d.Mirror.Cluster), verb)
}
