package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Source is what the annotations of a source say.
type Source struct {
	Allowed, Auto Answer
	Keys          KeyFilter
	// Name and Mapping are for automatic mirrors. Name is empty without a valid override.
	Name                string
	Mapping             Mapping
	Labels, Annotations Copying

	allowedIn, autoIn namespaceSet
	excluded          *list
	invalidName       bool
}

func (p *parser) source() *Source {
	if !slices.ContainsFunc(sourceAnnotations, func(a Annotation) bool { return a.In(p.annotations) != "" }) {
		return nil
	}
	s := &Source{
		Allowed:     p.boolean(Allowed),
		Auto:        p.boolean(AutoEnabled),
		allowedIn:   p.namespaceSet(AllowedNamespaces, AllowedSelector),
		autoIn:      p.namespaceSet(AutoNamespaces, AutoSelector),
		excluded:    p.restriction(ExcludedNamespaces, doubtAboutNamespace),
		Keys:        p.keyFilter(),
		Mapping:     p.mapping(AutoKeyMapping),
		Labels:      p.copying(CopyLabels, IncludedLabels),
		Annotations: p.copying(CopyAnnotations, IncludedAnnotations),
	}
	if s.Auto == Yes && Allowed.In(p.annotations) == "" {
		p.report(InvalidAnnotation, AutoEnabled, `has no effect alone; add `+Allowed.Name()+`: "true"`)
	}
	if s.Name = NameOverride.In(p.annotations); s.Name != "" && validation.IsDNS1123Subdomain(s.Name) != nil {
		p.report(InvalidAnnotation, NameOverride, Quote(s.Name)+" is not a valid name; use lower-case letters, digits, - and .")
		s.Name, s.invalidName = "", true
	}
	return s
}

func (s *Source) lists() []*list {
	return []*list{s.allowedIn.list, s.autoIn.list, s.excluded, s.Labels.included, s.Annotations.included}
}

// sound is Unknown for an annotation that cannot be read.
func sound(a Annotation, invalid bool) Ruling {
	if invalid {
		return Ruling{Answer: Unknown, Rule: a}
	}
	return Ruling{Answer: Yes}
}

// Allows tests whether the namespace may hold a mirror. A nil Source allows none.
func (s *Source) Allows(ns *Namespace) Ruling {
	if s == nil || s.Allowed == No {
		return Ruling{Answer: No, Rule: Allowed}
	}
	admitted := Ruling{Answer: Yes}
	if s.excluded != nil {
		admitted = Ruling{Answer: s.excluded.matches(ns.Name).Not(), Rule: ExcludedNamespaces}
	}
	return all(admitted, Ruling{Answer: s.Allowed, Rule: Allowed}, s.allowedIn.holds(ns), sound(Keys, s.Keys.Invalid))
}

// Wants tests whether the namespace should hold an automatic mirror, given
// whether that has the name which the source gives its mirrors.
func (s *Source) Wants(ns *Namespace, named bool) Ruling {
	allowed := s.Allows(ns)
	if allowed.Answer == No && !allowed.ByNamespace {
		return allowed
	}
	name := Ruling{Answer: AnswerOf(named), Rule: NameOverride}
	if s.invalidName {
		name.Answer = Unknown
	}
	// Opting out is no boundary of trust, so a Yes needs no fresh Namespace.
	welcome := Ruling{Answer: ns.AutoDisabled.Not(), Rule: AutoDisabled, ByNamespace: ns.AutoDisabled != No}
	return all(allowed, Ruling{Answer: s.Auto, Rule: AutoEnabled}, s.autoIn.holds(ns), name, welcome, sound(AutoKeyMapping, s.Mapping.Invalid))
}
