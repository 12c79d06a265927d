package manifest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Place is a line of a file. Line is zero for the file as a whole.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return rules.Printable(p.File)
	}
	return fmt.Sprint(rules.Printable(p.File), ":", p.Line)
}

// Object is a Secret, a ConfigMap or a Namespace, as a file declares it or has an operator make it.
type Object struct {
	Place
	Ref rules.Ref
	// Template is the kind of the object that makes this Secret, or Declared, or empty.
	Template string
	// Certificate is set where that is one.
	Certificate *certmanager.Certificate

	Labels, Annotations map[string]string
	// Unreadable lists the annotations whose values are encrypted, or are not text. They are not among Annotations.
	Unreadable []string

	Type      corev1.SecretType
	Immutable bool
	// Content has the values that the file gives in the clear. HiddenKeys are those that it names without a value.
	Content    plan.Content
	HiddenKeys []string
	// MoreKeys is set if the object may get keys that the file does not name.
	MoreKeys bool

	// HasStrays is set if its document has our annotations where they have no effect. The Findings name them.
	HasStrays bool
	// lines has that of each of our annotations.
	lines map[string]int
}

// Named reports whether Kubernetes would take the object's name and namespace.
func (o *Object) Named() bool {
	return validation.IsDNS1123Subdomain(o.Ref.Name) == nil && (o.Ref.Kind == rules.KindNamespace || validation.IsDNS1123Label(o.Ref.Namespace) == nil)
}

// PlaceOf is that of an annotation, or else of the object.
func (o *Object) PlaceOf(a rules.Annotation) Place {
	if line, ok := o.lines[string(a)]; ok {
		return Place{o.File, line}
	}
	return o.Place
}

// Level is how serious a Finding is.
type Level string

// The levels.
const (
	// Note is for what may well be meant.
	Note Level = "note"
	// Mistake is for what cannot be.
	Mistake Level = "mistake"
	// Broken is for a file that cannot be read.
	Broken Level = "error"
)

// Finding is a problem at a place.
type Finding struct {
	Place
	Level Level
	rules.Problem
	// Unusable is set if the object cannot be applied as it is written.
	Unusable bool
}

func (f Finding) String() string {
	if f.Level == Note {
		return f.Place.String() + ": note: " + rules.Printable(f.Message())
	}
	return f.Place.String() + ": " + rules.Printable(f.Message())
}

// Reasons that only a file can have.
const (
	InvalidFile rules.Reason = "InvalidFile"
	NotChecked  rules.Reason = "NotChecked"
)

func (f *Files) broken(place Place, cause, fix string) {
	f.Findings = append(f.Findings, Finding{place, Broken, rules.Problem{Reason: InvalidFile, Cause: cause, Fix: fix}, true})
}

func (f *Files) invalid(place Place, a rules.Annotation, cause, fix string) {
	f.Findings = append(f.Findings, Finding{place, Mistake, rules.Problem{Reason: rules.InvalidAnnotation, Annotation: a, Cause: cause, Fix: fix}, true})
}

func (f *Files) encrypted(place Place, a rules.Annotation) {
	f.Findings = append(f.Findings, Finding{Place: place, Level: Note, Problem: rules.Problem{
		Reason: NotChecked, Annotation: a, Cause: "this is encrypted, so it is not checked", Fix: "have SOPS encrypt only ^(data|stringData)$, or decrypt the file first",
	}})
}
