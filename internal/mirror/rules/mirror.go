package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Mirror is what the annotations of a mirror say.
type Mirror struct {
	// Source is the zero Ref when reflects is malformed.
	Source Ref
	// Automatic mirrors belong to the controller. All others are direct.
	Automatic bool
	// Mapping counts for a direct mirror alone.
	Mapping Mapping
	// OwnKeys are those that the mirror keeps, though its source does not give them. Its Names are nil if there are none.
	OwnKeys KeyFilter
}

// Valid reports whether reflects names an object.
func (m *Mirror) Valid() bool { return !m.Source.IsZero() }

func (p *parser) mirror(ref Ref) *Mirror {
	reflects, secret := Reflects.In(p.annotations), ReflectsSecret.In(p.annotations)
	switch {
	case secret != "" && ref.Kind != KindConfigMap:
		p.report(InvalidAnnotation, ReflectsSecret, "is for a ConfigMap", "on a Secret, write "+Reflects.Name())
		return &Mirror{}
	case secret != "" && reflects != "":
		p.report(InvalidAnnotation, ReflectsSecret, "a mirror can have only one source", "remove either this or "+Reflects.Name())
		return &Mirror{}
	case secret != "":
		return p.mirrorOf(ReflectsSecret, ref.OtherKind())
	case reflects != "":
		m := p.mirrorOf(Reflects, ref)
		m.Automatic = m.Valid() && m.Source != ref && p.markedAutomatic(ref, m.Source)
		return m
	}
	if m := p.markedMirror(ref, ""); m != nil {
		return m
	}
	if KeyMapping.In(p.annotations) != "" {
		p.report(InvalidAnnotation, KeyMapping, "has no effect without reflects", "on a source, write "+AutoKeyMapping.Name())
	}
	if OwnKeys.In(p.annotations) != "" && ReflectedFrom.In(p.annotations) == "" {
		p.report(InvalidAnnotation, OwnKeys, "has no effect without reflects", "put it on the mirror")
	}
	return nil
}

// mirrorOf reads the annotation that names the source. like has the mirror's namespace and name, and the source's kind.
func (p *parser) mirrorOf(a Annotation, like Ref) *Mirror {
	source, ok := parseReflects(a.In(p.annotations), like)
	if !ok {
		p.report(InvalidAnnotation, a, Quote(a.In(p.annotations))+" names no object", `write "namespace/name"`)
		return &Mirror{}
	}
	return &Mirror{Source: source, Mapping: p.mapping(KeyMapping), OwnKeys: p.keyNames(OwnKeys)}
}

func (p *parser) markedAutomatic(mirror, source Ref) bool {
	// emberstack's 5.x wrote the source's name where later versions write True.
	mark := AutoReflects.In(p.annotations)
	marked := strings.EqualFold(mark, "true") || mark != "" && mark == Reflects.In(p.annotations)
	// A user who copies a mirror under another name copies its marks too. That copy is theirs, and must not be deleted.
	return marked && (source.Name == mirror.Name || ReflectedAs.In(p.annotations) == mirror.Name)
}

// Origin is the value of reflected-from: kind/namespace/name, and @hub for a source in another cluster.
func Origin(source Ref, hub string) string {
	return strings.TrimSuffix(source.Kind.Singular()+"/"+source.Path()+"@"+hub, "@")
}

// markedMirror returns the automatic mirror that reflected-from describes, if its source is in the hub, or for "" in its own cluster.
func (p *parser) markedMirror(ref Ref, hub string) *Mirror {
	object, cluster, _ := strings.Cut(ReflectedFrom.In(p.annotations), "@")
	kind, path, _ := strings.Cut(object, "/")
	like := Ref{Kind: ref.Kind, Name: ref.Name}
	if ref.Kind == KindConfigMap && kind == KindSecret.Singular() {
		like.Kind = KindSecret
	}
	source, ok := parseReflects(path, like)
	if !ok || cluster != hub || kind != source.Kind.Singular() || hub == "" && source.Kind == ref.Kind || !p.markedAutomatic(ref, source) {
		return nil
	}
	return &Mirror{Source: source, Automatic: true, OwnKeys: p.keyNames(OwnKeys)}
}

func parseReflects(value string, mirror Ref) (Ref, bool) {
	source := mirror.At(mirror.Namespace, value)
	if namespace, name, found := strings.Cut(value, "/"); found {
		source = mirror.At(strings.TrimSpace(namespace), strings.TrimSpace(name))
	}
	return source, validation.IsDNS1123Label(source.Namespace) == nil && validation.IsDNS1123Subdomain(source.Name) == nil
}
