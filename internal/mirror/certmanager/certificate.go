// Package certmanager says what cert-manager's objects mean for a mirror. It does no I/O.
package certmanager

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// How the API server names a Certificate.
const (
	Kind       = cmapi.CertificateKind
	Resource   = "certificates"
	APIVersion = "cert-manager.io/v1"
)

// Certificate is what is kept of one.
type Certificate struct {
	Key rules.Key
	UID types.UID
	// Secret is the one that it fills, and Template the rules that it puts on that.
	Secret   rules.Key
	Template rules.Rules
	// Problem is zero unless annotations are in the wrong place.
	Problem rules.Problem

	annotations map[string]string
}

// Shrink keeps what a mirror needs of a Certificate.
func Shrink(c *cmapi.Certificate) *Certificate {
	kept := &Certificate{
		Key: rules.Key{Namespace: c.Namespace, Name: c.Name}, UID: c.UID,
		Secret: rules.Key{Namespace: c.Namespace, Name: c.Spec.SecretName},
	}
	if template := c.Spec.SecretTemplate; template != nil && rules.Relevant(template.Annotations) {
		kept.annotations, kept.Template = template.Annotations, rules.Parse(kept.Secret, template.Annotations)
	}
	kept.Problem = misplaced(c.Annotations, kept.annotations)
	return kept
}

// Alike reports whether two versions of a Certificate mean the same. Either may be nil.
func Alike(a, b *Certificate) bool {
	return a != nil && b != nil && a.UID == b.UID && a.Secret == b.Secret && a.Problem == b.Problem && maps.Equal(a.annotations, b.annotations)
}

// legacyPrefix starts the names that emberstack's controller read on a Certificate until 2021.
const legacyPrefix = rules.Prefix + "secret-"

func misplaced(own, template map[string]string) rules.Problem {
	moved := map[string]string{}
	for key, value := range rules.Ours(own) {
		moved[strings.Replace(key, legacyPrefix, rules.Prefix, 1)] = value
	}
	for key, value := range template {
		if name, legacy := strings.CutPrefix(key, legacyPrefix); legacy {
			moved[rules.Prefix+name] = value
		}
	}
	if len(moved) == 0 {
		return rules.Problem{}
	}
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(moved)) {
		entries = append(entries, fmt.Sprintf("%s: %.500q", key, moved[key]))
	}
	return rules.Problem{Reason: rules.Misplaced, Message: fmt.Sprintf(
		"annotations on the Certificate itself, and secret-reflection-* names, have no effect; remove them, and write under spec: secretTemplate: {annotations: {%s}}",
		strings.Join(entries[:min(len(entries), len(rules.Annotations))], ", "))}
}

// Labelled reports whether a Secret names a Certificate as its own. A copy by hand does too.
func Labelled(annotations map[string]string) bool { return annotations[cmapi.CertificateNameKey] != "" }

// Wrote reports whether cert-manager has written the Secret for a Certificate.
// It adopts one that already suits the Certificate without naming that on it.
func Wrote(managers []metav1.ManagedFieldsEntry) bool {
	return slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, "cert-manager-certificates")
	})
}
