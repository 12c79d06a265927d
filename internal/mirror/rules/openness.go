package rules

import "slices"

// Openness is how far a source's lists and selectors narrow it.
type Openness struct{ pullLimited, pushLimited, pullOpen, pushOpen bool }

// Openness is zero for a nil Source.
func (s *Source) Openness() Openness {
	if s == nil {
		return Openness{}
	}
	d := s.details()
	o := Openness{pullLimited: !d.allowedIn.everything()}
	o.pushLimited = o.pullLimited || !d.autoIn.everything()
	o.pullOpen = s.Allowed == Yes && !o.pullLimited
	o.pushOpen = o.pullOpen && max(s.Auto, s.AutoConfigMap) == Yes && !o.pushLimited
	return o
}

// OpenToAll reports whether any namespace that is not excluded may pull the source.
func (o Openness) OpenToAll() bool { return o.pullOpen }

func (s namespaceSet) everything() bool {
	if s.list == nil {
		return s.selector == nil
	}
	return slices.ContainsFunc(s.list.patterns, func(p pattern) bool { return p.regexp == nil && p.prefix == "" })
}

// Opened is the problem of a change that took a source from a list or a selector to every namespace, or zero.
func Opened(before, after Openness) Problem {
	problem := Problem{Reason: OpenedToAll, Fix: "if that was not meant, put the list or the selector back, and rotate the value"}
	switch {
	case before.pushLimited && after.pushOpen:
		problem.Cause = "a list or selector limited this source, and now it is copied to every namespace"
	case before.pullLimited && after.pullOpen:
		problem.Cause = "a list or selector limited this source, and now every namespace may pull it"
	default:
		return Problem{}
	}
	return problem
}
