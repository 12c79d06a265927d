package explain

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// This file writes the commands that have the API server judge a write like one that it has refused.

// dryRun has placeholders for the values. It leaves out copied annotations, as some tools keep data in those.
func dryRun(d plan.Decision) string {
	mirror := d.Mirror
	if d.Action == plan.Delete {
		return fmt.Sprintf("%s -n %s delete %s/%s --dry-run=server",
			kubectl.In(mirror.Cluster), mirror.Namespace, mirror.Kind.Singular(), mirror.Name)
	}
	desired := plan.Stamp(d, time.Now())
	sample := corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: string(mirror.Kind)},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   mirror.Namespace,
			Name:        mirror.Name,
			Labels:      desired.Labels,
			Annotations: maps.Collect(annotation.Ours(desired.Annotations)),
		},
		Type: desired.Body.Type,
		Data: map[string][]byte{},
	}
	for _, key := range desired.Body.Content.Keys() {
		sample.Data[key] = []byte("{}") // Valid for a pull secret too.
	}
	text, _ := json.Marshal(sample) // Strings and bytes always encode.
	verb := "create"
	if d.Action == plan.Update {
		verb = "replace"
	}
	return fmt.Sprintf("printf %%s %s |\n  %s %s --dry-run=server -f -",
		kubectl.Quote(string(text)), kubectl.In(mirror.Cluster), verb)
}

func accountDryRun(account object.Ref) string {
	const patch = `{"imagePullSecrets":[{"name":"example"}]}`
	return fmt.Sprintf("kubectl -n %s patch serviceaccount/%s --dry-run=server -p %s",
		account.Namespace, account.Name, kubectl.Quote(patch))
}
