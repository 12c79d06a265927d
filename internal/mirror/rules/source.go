package rules

import "slices"

// Source is what the annotations of a source say.
type Source struct {
	Allowed, Auto Answer

	allowedIn, autoIn namespaceSet
}

func (p *parser) source() *Source {
	if !slices.ContainsFunc(sourceAnnotations, func(a Annotation) bool { return a.In(p.annotations) != "" }) {
		return nil
	}
	s := &Source{
		Allowed:   p.boolean(Allowed),
		Auto:      p.boolean(AutoEnabled),
		allowedIn: p.namespaceSet(AllowedNamespaces, AllowedSelector),
		autoIn:    p.namespaceSet(AutoNamespaces, AutoSelector),
	}
	if s.Auto == Yes && Allowed.In(p.annotations) == "" {
		p.report(InvalidAnnotation, AutoEnabled, `has no effect alone; add `+Allowed.Name()+`: "true"`)
	}
	return s
}

func (s *Source) lists() []*list { return []*list{s.allowedIn.list, s.autoIn.list} }

// Allows tests whether the namespace may hold a mirror. A nil Source allows none.
func (s *Source) Allows(ns *Namespace) Ruling {
	if s == nil || s.Allowed == No {
		return Ruling{Answer: No, Rule: Allowed}
	}
	return all(Ruling{Answer: s.Allowed, Rule: Allowed}, s.allowedIn.holds(ns))
}

// Wants tests whether the namespace should hold an automatic mirror.
func (s *Source) Wants(ns *Namespace) Ruling {
	allowed := s.Allows(ns)
	if allowed.Answer == No && !allowed.ByNamespace {
		return allowed
	}
	return all(allowed, Ruling{Answer: s.Auto, Rule: AutoEnabled}, s.autoIn.holds(ns))
}
