package rules

import "github.com/reflector/reflector/internal/problem"

// Openness is how far a source's lists and selectors narrow it.
type Openness struct{ pullLimited, pushLimited, pullOpen, pushOpen bool }

// Openness is zero for a nil Source.
func (s *Source) Openness() Openness {
	if s == nil {
		return Openness{}
	}
	var o Openness
	o.pullLimited = !s.large().allowedIn.holdsEverything()
	o.pushLimited = o.pullLimited || !s.large().autoIn.holdsEverything()
	o.pullOpen = s.Allowed == Yes && !o.pullLimited
	o.pushOpen = o.pullOpen && max(s.Auto, s.AutoConfigMap) == Yes && !o.pushLimited
	return o
}

// OpenToAll reports whether any namespace that is not excluded may pull the source.
func (o Openness) OpenToAll() bool { return o.pullOpen }

// Opened is the problem of a change that took a source from a list or a selector to every namespace, or zero.
func Opened(before, after Openness) problem.Problem {
	pushed := before.pushLimited && after.pushOpen
	if pushed || before.pullLimited && after.pullOpen {
		return problem.OpenedToAll(pushed)
	}
	return problem.Problem{}
}
