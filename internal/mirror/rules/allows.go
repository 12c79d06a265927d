package rules

import (
	"strings"

	"github.com/reflector/reflector/internal/annotation"
)

// This file has a source's answers about one namespace. A nil Source answers No.

// Allows tests whether the namespace may hold a mirror of the source's own kind.
func (s *Source) Allows(ns *Namespace) Permission {
	allowed := s.allowsNamespace(ns)
	if allowed.isFinalNo() || s.configMapOnly == No {
		return allowed
	}
	// Which keys the mirror gets depends on these two annotations.
	return all(
		allowed,
		unlessInvalid(annotation.AutoEnabled, s.configMapOnly == Unknown),
		unlessInvalid(annotation.ConfigMapKeys, s.KeyFilter(annotation.ConfigMapKeys).Names == nil),
	)
}

// AllowsConfigMap is Allows for a ConfigMap that mirrors a Secret.
func (s *Source) AllowsConfigMap(ns *Namespace) Permission {
	allowed := s.allowsNamespace(ns)
	if allowed.isFinalNo() {
		return allowed
	}
	keys := s.KeyFilter(annotation.ConfigMapKeys)
	if keys.All() {
		// Unlike other filters, this one admits no key while it is unset.
		return all(allowed, Permission{Answer: No, Rule: annotation.ConfigMapKeys})
	}
	return all(allowed, unlessInvalid(annotation.ConfigMapKeys, keys.Invalid))
}

// allowsNamespace is what mirrors of both kinds need.
func (s *Source) allowsNamespace(ns *Namespace) Permission {
	if s == nil || s.Allowed == No {
		return Permission{Answer: No, Rule: annotation.Allowed}
	}
	excluded := s.Matches(annotation.ExcludedNamespaces, ns.Name)
	return all(
		Permission{Answer: excluded.Not(), Rule: annotation.ExcludedNamespaces},
		Permission{Answer: s.Allowed, Rule: annotation.Allowed},
		s.large().allowedIn.holds(ns),
		unlessInvalid(annotation.Keys, s.KeyFilter(annotation.Keys).Invalid),
	)
}

// Wants tests whether the namespace should hold an automatic mirror. named says
// whether the mirror in question has the name that the source gives its mirrors.
func (s *Source) Wants(ns *Namespace, named bool) Permission {
	allowed := s.Allows(ns)
	if allowed.isFinalNo() {
		return allowed
	}
	name := Permission{Answer: AnswerOf(named), Rule: annotation.NameOverride}
	// While the override is only misspelt, mirrors under the source's own name go on as before.
	if override := s.small[annotation.NameOverride]; override != nil && override.invalid {
		if !override.misspelt || !named {
			name.Answer = Unknown
		}
	}
	return all(allowed, Permission{Answer: s.Auto, Rule: annotation.AutoEnabled}, s.pushesTo(ns), name)
}

// WantsConfigMap is Wants for a ConfigMap of that name that mirrors a Secret.
func (s *Source) WantsConfigMap(ns *Namespace, name string) Permission {
	allowed := s.AllowsConfigMap(ns)
	if allowed.isFinalNo() {
		return allowed
	}
	enabled := Permission{Answer: s.AutoConfigMap, Rule: annotation.AutoConfigMap}
	if enabled.Answer == Yes && name != s.ConfigMapName {
		enabled.Answer = No
	}
	return all(allowed, enabled, s.pushesTo(ns))
}

// pushesTo is what automatic mirrors of both kinds need, beyond being allowed.
func (s *Source) pushesTo(ns *Namespace) Permission {
	// A namespace opts out for tidiness, not secrecy. So only a refusal is ByNamespace, and needs a live read.
	welcome := Permission{
		Answer:      ns.AutoDisabled.Not(),
		Rule:        annotation.AutoDisabled,
		ByNamespace: ns.AutoDisabled != No,
	}
	return all(s.large().autoIn.holds(ns), welcome, unlessInvalid(annotation.AutoKeyMapping, s.Mapping().Invalid))
}

// InCluster narrows a permission to another cluster.
func (s *Source) InCluster(cluster string, permission Permission) Permission {
	if s == nil {
		return permission
	}
	named := Permission{Answer: No, Rule: annotation.Clusters}
	if s.NamesCluster(cluster) {
		named.Answer = Yes
	} else if list := s.small[annotation.Clusters]; list != nil && list.invalid {
		named.Answer = Unknown
	}
	return all(named, permission)
}

// Selector returns a label selector that every namespace passes which the source's selectors allow, or "".
func (s *Source) Selector(automatic bool) string {
	selectors := []*value{s.large().allowedIn.selector}
	if automatic {
		selectors = append(selectors, s.large().autoIn.selector)
	}
	var parts []string
	for _, v := range selectors {
		if v != nil && !v.invalid {
			parts = append(parts, v.selector.String())
		}
	}
	return strings.Join(parts, ",")
}
