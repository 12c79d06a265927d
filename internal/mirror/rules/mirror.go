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
}

// Valid reports whether reflects names an object.
func (m *Mirror) Valid() bool { return m.Source != Key{} }

func (p *parser) mirror(key Key) *Mirror {
	reflects := Reflects.In(p.annotations)
	if reflects == "" {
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
	return &Mirror{Source: source, Automatic: marked && source != key && source.Name == key.Name}
}

func parseReflects(value, ownNamespace string) (Key, bool) {
	key := Key{Namespace: ownNamespace, Name: value}
	if namespace, name, found := strings.Cut(value, "/"); found {
		key = Key{Namespace: strings.TrimSpace(namespace), Name: strings.TrimSpace(name)}
	}
	return key, validation.IsDNS1123Label(key.Namespace) == nil && validation.IsDNS1123Subdomain(key.Name) == nil
}
