package manifest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Place is a line of a file. Line is zero for the file as a whole.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return display.Printable(p.File)
	}
	return fmt.Sprint(display.Printable(p.File), ":", p.Line)
}

// Object is a Secret, a ConfigMap or a Namespace, as a file declares it or has an operator make it.
type Object struct {
	Place
	Ref object.Ref
	// Template is the kind of the object that makes this Secret, or Declared, or empty.
	Template string
	// Certificate is set if the Template is a Certificate.
	Certificate *certmanager.Certificate

	Labels, Annotations map[string]string
	// Unreadable lists the annotations whose values are encrypted, or are not text. They are not among Annotations.
	Unreadable []string

	Type      corev1.SecretType
	Immutable bool
	// Content has the values that the file gives in the clear. HiddenKeys are the keys that have no such value.
	Content    object.Content
	HiddenKeys []string
	// MoreKeys is set if the object may get keys that the file does not name.
	MoreKeys bool

	// HasStrays is set if its document has our annotations where they have no effect. The Findings name them.
	HasStrays bool
	// lines maps each Reflector annotation to its line number.
	lines map[string]int
}

// Named reports whether Kubernetes would take the object's name and namespace.
func (o *Object) Named() bool {
	placed := o.Ref.Kind == object.KindNamespace || validation.IsDNS1123Label(o.Ref.Namespace) == nil
	return placed && validation.IsDNS1123Subdomain(o.Ref.Name) == nil
}

// PlaceOf is the place of an annotation, or else of the object.
func (o *Object) PlaceOf(a annotation.Key) Place {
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
	problem.Problem
	// Unusable is set if the object cannot be applied as it is written.
	Unusable bool
}

func (f Finding) String() string {
	if f.Level == Note {
		return f.Place.String() + ": note: " + display.Printable(f.Message())
	}
	return f.Place.String() + ": " + display.Printable(f.Message())
}

func (f *Files) broken(place Place, cause, fix string) {
	invalid := problem.Problem{Reason: problem.ReasonInvalidFile, Cause: cause, Fix: fix}
	f.Findings = append(f.Findings, Finding{Place: place, Level: Broken, Problem: invalid, Unusable: true})
}

func (f *Files) invalid(place Place, a annotation.Key, cause, fix string) {
	invalid := problem.Invalid(a, cause, fix)
	f.Findings = append(f.Findings, Finding{Place: place, Level: Mistake, Problem: invalid, Unusable: true})
}

func (f *Files) encrypted(place Place, a annotation.Key) {
	f.Findings = append(f.Findings, Finding{Place: place, Level: Note, Problem: problem.Problem{
		Reason:     problem.ReasonNotChecked,
		Annotation: a,
		Cause:      "this is encrypted, so it is not checked",
		Fix:        "have SOPS encrypt only ^(data|stringData)$, or decrypt the file first",
	}})
}
