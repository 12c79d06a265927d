package rules

import (
	"slices"
	"sync"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Source is what the annotations of a source say.
type Source struct {
	// AutoConfigMap says whether a Secret makes automatic ConfigMaps.
	Allowed, Auto, AutoConfigMap Answer
	// Name is the name of automatic mirrors, and ConfigMapName that of automatic ConfigMaps. Either may be empty.
	Name, ConfigMapName string

	annotations   map[string]string
	configMapOnly Answer
	holdsUpdates  bool
	// small has the booleans, the durations and the names.
	small values
	// large has the lists, selectors, mappings and templates, which are parsed on first use. Any tenant can
	// write huge ones, so a watch must not wait for them, nor a source out of scope pay for them.
	large func() *largeValues
}

type largeValues struct {
	values
	allowedIn, autoIn namespaceSet
	templates         Templates
	problems          []problem.Problem
}

func isSmall(row annotation.Row) bool {
	switch row.Syntax {
	case annotation.Boolean, annotation.ObjectName, annotation.ConfigMapName, annotation.ClusterList, annotation.Duration:
		return row.On == annotation.Source
	default:
		return false
	}
}

func isLarge(row annotation.Row) bool { return row.On == annotation.Source && !isSmall(row) }

// source returns nil for an object that has none of a source's annotations.
func (p *parser) source(kind object.Kind, isMirror bool) *Source {
	hasAny := slices.ContainsFunc(annotation.Table, func(row annotation.Row) bool {
		return row.On == annotation.Source && p.has(row.Key)
	})
	hasTemplates := !isMirror && p.hasTemplates()
	if !hasAny && !hasTemplates && !p.hasOrMeans(annotation.Allowed) {
		return nil
	}
	if keys := annotation.TemplateKeys(p.annotations); hasTemplates && keys != nil && !p.hasOrMeans(annotation.Allowed) {
		p.invalid(annotation.TemplateFor(keys[0]), "has no effect alone",
			"add "+annotation.Allowed.Name()+`: "true" to a source, or `+annotation.Reflects.Name()+" to a stub")
	}

	annotations := p.annotations
	wrongKind := kind != object.KindSecret && p.reportSecretOnly()
	small := p.parseAll(func(row annotation.Row) bool { return isSmall(row) && (!wrongKind || !row.SecretOnly) })
	s := &Source{
		Allowed:       small[annotation.Allowed].answer(),
		Auto:          small[annotation.AutoEnabled].answer(),
		AutoConfigMap: small[annotation.AutoConfigMap].answer(),
		annotations:   annotations,
		holdsUpdates:  p.holdsUpdates(small),
		small:         small,
		large:         sync.OnceValue(func() *largeValues { return parseLarge(annotations, hasTemplates) }),
	}
	if override := small[annotation.NameOverride]; override != nil {
		s.Name = override.name
	}
	if s.AutoConfigMap == Yes {
		s.ConfigMapName = small[annotation.AutoConfigMap].name
		if p.hasOrMeans(annotation.Allowed) && !p.has(annotation.ConfigMapKeys) {
			p.invalid(annotation.AutoConfigMap, "no key may go into a ConfigMap, so none is written",
				"list the keys in "+annotation.ConfigMapKeys.Name())
		}
	}
	if kind == object.KindSecret {
		s.configMapOnly = p.configMapOnly(s, isMirror)
	}
	return s
}

// reportSecretOnly is for a ConfigMap. It reports the first annotation that belongs on a Secret, if there is one.
func (p *parser) reportSecretOnly() (found bool) {
	for _, row := range annotation.Table {
		if row.SecretOnly && p.has(row.Key) {
			p.invalid(row.Key, "has no effect on a ConfigMap",
				"put it on a Secret, or use "+annotation.Keys.Name()+" and "+annotation.NameOverride.Name())
			return true
		}
	}
	return false
}

// configMapOnly tests whether a Secret's annotations ask for a ConfigMap, and share no key as a Secret.
func (p *parser) configMapOnly(s *Source, isMirror bool) Answer {
	_, listsKeys := p.annotations[string(annotation.ConfigMapKeys)]
	asksForConfigMap := listsKeys || p.hasOrMeans(annotation.ConfigMapKeys) || s.AutoConfigMap != No
	switch {
	case !asksForConfigMap, p.has(annotation.Keys):
		return No
	case isMirror:
		return Yes // A mirror pushes nothing, whatever its annotations say.
	default:
		return s.Auto.Not()
	}
}

func parseLarge(annotations map[string]string, hasTemplates bool) *largeValues {
	p := newParser(annotations)
	large := &largeValues{values: p.parseAll(isLarge)}
	if hasTemplates {
		large.templates = p.templates(large.values[annotation.AutoKeyMapping].mapping(), KeyFilter{})
	}
	large.problems = p.problems
	large.allowedIn = large.namespaceSet(annotation.AllowedNamespaces, annotation.AllowedSelector)
	large.autoIn = large.namespaceSet(annotation.AutoNamespaces, annotation.AutoSelector)
	if large.allowedIn.isUnset() {
		// Whoever names only where to push does not mean that all others may pull.
		large.allowedIn = large.autoIn
		large.autoIn = namespaceSet{}
	}
	return large
}

// largeProblems includes the lists that have since proved too slow.
func (s *Source) largeProblems() []problem.Problem {
	large := s.large()
	problems := slices.Clone(large.problems)
	for _, row := range annotation.Table {
		if v := large.values[row.Key]; v != nil && v.list != nil && v.list.TooSlow() {
			problems = append(problems, problem.PatternTooSlow(row.Key))
		}
	}
	return problems
}

// Enabled is the value of a boolean annotation.
func (s *Source) Enabled(key annotation.Key) Answer { return s.small[key].answer() }

// Matches tests a name against an annotation that is a list of patterns. An unset list matches nothing.
func (s *Source) Matches(key annotation.Key, name string) Answer {
	return s.large().values[key].matches(name)
}

// KeyFilter is the value of an annotation that lists keys.
func (s *Source) KeyFilter(key annotation.Key) KeyFilter { return s.large().values[key].keyFilter() }

// Mapping renames the keys of automatic mirrors.
func (s *Source) Mapping() Mapping { return s.large().values[annotation.AutoKeyMapping].mapping() }

// Templates make keys for all mirrors. A nil Source has none, and nor has a link of a chain: its templates fill itself.
func (s *Source) Templates() Templates {
	if s == nil {
		return Templates{}
	}
	return s.large().templates
}

// SharesOnlyConfigMap reports whether a Secret that mirrors the source gets no more than a ConfigMap would.
func (s *Source) SharesOnlyConfigMap() bool { return s.configMapOnly != No }

// Clusters lists, in order, the valid names in reflection-clusters. A nil Source has none.
func (s *Source) Clusters() []string {
	if s == nil || s.small[annotation.Clusters] == nil {
		return nil
	}
	return s.small[annotation.Clusters].clusters
}

// NamesCluster reports whether the name is among the Clusters.
func (s *Source) NamesCluster(name string) bool {
	_, found := slices.BinarySearch(s.Clusters(), name)
	return found
}
