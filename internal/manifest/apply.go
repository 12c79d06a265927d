package manifest

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/object"
)

// This file works out what "kubectl apply" would leave of a live object.

// Merge lays the applied entries over the live ones, of which it first drops some.
func Merge[V any](live, applied map[string]V, drop func(key string) bool) map[string]V {
	merged := map[string]V{}
	for key, value := range live {
		if !drop(key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, applied)
	return merged
}

// Body is the body of a new object.
func (o *Object) Body() *object.Body { return o.BodyOver(nil, nil) }

// BodyOver is the body that the manifest leaves of a live one, which is nil for a new object. wasApplied tests whether
// an earlier apply set a field. A value that the file hides is taken to be the live value.
func (o *Object) BodyOver(live *object.Body, wasApplied func(path ...string) bool) *object.Body {
	if live != nil && o.Template != "" {
		return live
	}
	if live == nil {
		live = &object.Body{Content: &object.Content{}}
	}
	dropped := func(key string) bool {
		return !slices.Contains(o.HiddenKeys, key) && (wasApplied("data", key) || wasApplied("binaryData", key))
	}
	content := &object.Content{
		Text:  Merge(live.Content.Text, o.Content.Text, dropped),
		Bytes: Merge(live.Content.Bytes, o.Content.Bytes, dropped),
	}
	for _, key := range o.HiddenKeys {
		if !live.Content.Has(key) {
			content.Bytes[key] = nil
		}
	}
	secretType := cmp.Or(o.Type, live.Type)
	if o.Ref.Kind == object.KindSecret {
		secretType = cmp.Or(secretType, corev1.SecretTypeOpaque)
	}
	body := object.NewBody(secretType, content)
	body.Immutable = o.Immutable || live.Immutable
	return body
}
