package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Mirror is what the annotations of a mirror say.
type Mirror struct {
	// Source is the zero Key when reflects is malformed.
	Source Key
	// Automatic mirrors belong to the controller. All others are direct.
	Automatic bool
	// Mapping counts for a direct mirror alone.
	Mapping Mapping
}

// Valid reports whether reflects names an object.
func (m *Mirror) Valid() bool { return m.Source != Key{} }

func (p *parser) mirror(key Key) *Mirror {
	reflects := Reflects.In(p.annotations)
	if reflects == "" {
		if KeyMapping.In(p.annotations) != "" {
			p.report(InvalidAnnotation, KeyMapping, "has no effect without reflects; on a source, write "+AutoKeyMapping.Name())
		}
		return nil
	}
	source, ok := parseReflects(reflects, key.Namespace)
	if !ok {
		p.report(InvalidAnnotation, Reflects, Quote(reflects)+` names no object; write "namespace/name"`)
		return &Mirror{}
	}
	// emberstack's 5.x wrote the source's name where later versions write True.
	mark := AutoReflects.In(p.annotations)
	marked := strings.EqualFold(mark, "true") || mark == reflects
	// The mark holds the name, so that a copy by hand under another is not ours.
	named := source.Name == key.Name || ReflectedAs.In(p.annotations) == key.Name
	return &Mirror{Source: source, Automatic: marked && named && source != key, Mapping: p.mapping(KeyMapping)}
}

func parseReflects(value, ownNamespace string) (Key, bool) {
	key := Key{Namespace: ownNamespace, Name: value}
	if namespace, name, found := strings.Cut(value, "/"); found {
		key = Key{Namespace: strings.TrimSpace(namespace), Name: strings.TrimSpace(name)}
	}
	return key, validation.IsDNS1123Label(key.Namespace) == nil && validation.IsDNS1123Subdomain(key.Name) == nil
}
