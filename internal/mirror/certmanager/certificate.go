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

// APIVersion is that of a Certificate.
const APIVersion = "cert-manager.io/v1"

// Certificate is what is kept of one.
type Certificate struct {
	Ref rules.Ref
	UID types.UID
	// Secret is the one that it fills, and Template the rules that it puts on that.
	Secret   rules.Ref
	Template rules.Rules
	// Problem is zero unless annotations are in the wrong place.
	Problem rules.Problem

	annotations map[string]string
}

// Shrink keeps what a mirror needs of a Certificate.
func Shrink(cluster string, c *cmapi.Certificate) *Certificate {
	kept := &Certificate{
		Ref: rules.Ref{Cluster: cluster, Kind: rules.KindCertificate, Namespace: c.Namespace, Name: c.Name}, UID: c.UID,
		Secret: rules.Ref{Cluster: cluster, Kind: rules.KindSecret, Namespace: c.Namespace, Name: c.Spec.SecretName},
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
	return rules.Problem{
		Reason: rules.Misplaced, Cause: "annotations on the Certificate itself, and secret-reflection-* names, have no effect",
		Fix: "remove them, and write under spec: secretTemplate: {annotations: {" + strings.Join(entries[:min(len(entries), len(rules.Annotations))], ", ") + "}}",
	}
}

// NamesCertificate reports whether a Secret says that it belongs to a Certificate.
// That is no proof, as someone who copies a Secret by hand copies the annotation too.
func NamesCertificate(annotations map[string]string) bool {
	return annotations[cmapi.CertificateNameKey] != ""
}

// Wrote reports whether cert-manager has written the Secret for a Certificate.
// The annotation is not enough: cert-manager does not add it to a Secret that it finds already correct.
func Wrote(managers []metav1.ManagedFieldsEntry) bool {
	return slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, "cert-manager-certificates")
	})
}
