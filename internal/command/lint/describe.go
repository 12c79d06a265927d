package lint

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file turns a manifest into what the controller would see, with a stand-in for all that is not known.

func describe(m *manifest.Object) *plan.Object {
	ref := m.Ref
	if ref.Kind != object.KindNamespace && validation.IsDNS1123Label(ref.Namespace) != nil {
		ref.Namespace = unknownNamespace
	}
	if validation.IsDNS1123Subdomain(ref.Name) != nil {
		ref.Name = unknownName
	}
	if !annotation.Relevant(m.Annotations) {
		return &plan.Object{Ref: ref, Foreign: true}
	}
	annotations := annotationsOf(m)
	o := &plan.Object{
		Ref:      ref,
		Metadata: object.Metadata{Labels: m.Labels, Annotations: annotations},
		Rules:    rules.Parse(ref, annotations),
	}

	body := m.Body()
	typeUnknown := m.Type == "" && (m.Template != "" || m.HiddenKeys != nil || m.Form != manifest.Whole)
	if typeUnknown && ref.Kind == object.KindSecret && annotation.ServiceAccounts.In(annotations) != "" {
		body.Type = corev1.SecretTypeDockerConfigJson
	}
	o.SetBody(body)
	return o
}

// annotationsOf has manifest.AnyVariable for each value that is not known.
func annotationsOf(m *manifest.Object) map[string]string {
	annotations := maps.Clone(m.Annotations)
	for key, value := range annotation.Ours(m.Annotations) {
		annotations[key] = manifest.WithAnyVariable(annotation.Key(key), value)
	}
	for _, key := range m.Unreadable {
		annotations[key] = manifest.AnyVariable
	}
	if m.Form != manifest.Patch {
		return annotations
	}
	// What a patch needs and lacks is in the object that it patches.
	needed := []annotation.Key{
		annotation.Allowed, annotation.AutoEnabled, annotation.CopyLabels, annotation.CopyAnnotations,
	}
	if m.Ref.Kind == object.KindSecret {
		needed = append(needed, annotation.ConfigMapKeys)
	}
	onMirror := annotation.KeyMapping.In(annotations) != "" || annotation.OwnKeys.In(annotations) != ""
	if onMirror && annotation.ReflectsSecret.In(annotations) == "" {
		needed = append(needed, annotation.Reflects)
	}
	for _, key := range needed {
		if key.In(annotations) == "" {
			annotations[string(key)] = manifest.AnyVariable
		}
	}
	return annotations
}

func hasVariables(o *plan.Object) bool {
	for key, value := range annotation.Ours(o.Annotations) {
		if manifest.HasVariableIn(annotation.Key(key), value) {
			return true
		}
	}
	return false
}

// dependsOnVariable reports whether the problem might go away once the object's variables are filled in.
func dependsOnVariable(found problem.Problem, o *plan.Object) bool {
	switch {
	case found.Reason == problem.ReasonUnknownAnnotation, found.Reason == problem.ReasonMisplaced:
		return false
	case found.Entry != "":
		return strings.Contains(found.Entry, manifest.AnyVariable) // The list's other entries can be judged.
	default:
		return strings.Contains(o.Annotations[string(found.Annotation)], manifest.AnyVariable)
	}
}
