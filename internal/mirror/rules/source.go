package rules

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Source is what the annotations of a source say.
type Source struct {
	Allowed, Auto, KeepOnDelete Answer
	// Name is that of automatic mirrors. It is empty without a valid override.
	Name string
	// AutoConfigMap says whether a Secret makes automatic ConfigMaps, and ConfigMapName is theirs.
	AutoConfigMap Answer
	ConfigMapName string

	invalidName, misspeltName bool
	configMapOnly             Answer
	clusters                  clusterList
	annotations               map[string]string
	// details are parsed on first use. They can be large, and any tenant can write
	// them, so a watch must not wait for them, nor a source out of scope pay for them.
	details func() *details
}

// details are a source's lists, selectors and mappings.
type details struct {
	allowedIn, autoIn   namespaceSet
	excluded, accounts  *list
	keys, configMapKeys KeyFilter
	mapping             Mapping
	labels, annotations Copying
	problems            []Problem
}

func (p *parser) source(kind Kind, isMirror bool) *Source {
	if !slices.ContainsFunc(sourceAnnotations, func(a Annotation) bool { return a.In(p.annotations) != "" }) && !p.misspelt(Allowed) {
		return nil
	}
	s := &Source{Allowed: p.boolean(Allowed), Auto: p.boolean(AutoEnabled), KeepOnDelete: p.boolean(KeepOnDelete), misspeltName: p.misspelt(NameOverride), annotations: p.annotations}
	s.details = sync.OnceValue(func() *details { return parseDetails(s.annotations) })
	if s.Auto == Yes && s.Allowed == No && Allowed.In(p.annotations) == "" {
		p.report(InvalidAnnotation, AutoEnabled, "has no effect alone", `add `+Allowed.Name()+`: "true"`)
	}
	if s.Name = NameOverride.In(p.annotations); s.Name != "" && validation.IsDNS1123Subdomain(s.Name) != nil {
		p.report(InvalidAnnotation, NameOverride, Quote(s.Name)+" is not a valid name", "use lower-case letters, digits, - and .")
		s.Name, s.invalidName = "", true
	}
	s.AutoConfigMap, s.ConfigMapName = p.autoConfigMap(kind, s.Allowed)
	s.clusters = p.clusters(s)
	if kind == KindSecret {
		s.configMapOnly = p.configMapOnly(s, isMirror)
	}
	return s
}

// configMapOnly tests whether a Secret's annotations ask for a ConfigMap, and share no key as a Secret.
func (p *parser) configMapOnly(s *Source, isMirror bool) Answer {
	_, listsKeys := p.annotations[string(ConfigMapKeys)]
	asksForConfigMap := listsKeys || p.misspelt(ConfigMapKeys) || s.AutoConfigMap != No
	switch {
	case !asksForConfigMap, Keys.In(p.annotations) != "":
		return No
	case isMirror:
		return Yes // A mirror pushes nothing, whatever its annotations say.
	default:
		return s.Auto.Not()
	}
}

func (p *parser) autoConfigMap(kind Kind, allowed Answer) (_ Answer, name string) {
	for _, a := range []Annotation{ConfigMapKeys, AutoConfigMap} {
		if a.In(p.annotations) != "" && kind != KindSecret {
			p.report(InvalidAnnotation, a, "has no effect on a ConfigMap", "put it on a Secret, or use "+Keys.Name()+" and "+NameOverride.Name())
			return No, ""
		}
	}
	switch name = AutoConfigMap.In(p.annotations); {
	case p.misspelt(AutoConfigMap):
		return Unknown, ""
	case name == "":
		return No, ""
	case validation.IsDNS1123Subdomain(name) != nil, name == "true", name == "false":
		p.report(InvalidAnnotation, AutoConfigMap, Quote(name)+" cannot be the ConfigMap's name", "write that name, in lower-case letters, digits, - and .")
		return Unknown, ""
	case allowed == No && Allowed.In(p.annotations) == "":
		p.report(InvalidAnnotation, AutoConfigMap, "has no effect alone", `add `+Allowed.Name()+`: "true"`)
	case ConfigMapKeys.In(p.annotations) == "":
		p.report(InvalidAnnotation, AutoConfigMap, "no key may go into a ConfigMap, so none is written", "list the keys in "+ConfigMapKeys.Name())
	}
	return Yes, name
}

func parseDetails(annotations map[string]string) *details {
	p := newParser(annotations)
	d := &details{
		allowedIn:     p.namespaceSet(AllowedNamespaces, AllowedSelector),
		autoIn:        p.namespaceSet(AutoNamespaces, AutoSelector),
		excluded:      p.restriction(ExcludedNamespaces, suspectNamespace),
		keys:          p.keyFilter(Keys),
		configMapKeys: p.keyFilter(ConfigMapKeys),
		accounts:      p.list(ServiceAccounts, suspectPattern),
		mapping:       p.mapping(AutoKeyMapping),
		labels:        p.copying(CopyLabels, IncludedLabels),
		annotations:   p.copying(CopyAnnotations, IncludedAnnotations),
	}
	if d.allowedIn.isUnset() {
		// Whoever names only where to push does not mean that all others may pull.
		d.allowedIn, d.autoIn = d.autoIn, namespaceSet{}
	}
	d.problems = p.problems
	return d
}

// Keys is the filter on the keys that leave the source.
func (s *Source) Keys() KeyFilter { return s.details().keys }

// ConfigMapKeys are the only ones that may go into a ConfigMap. Here, nil Names admit none.
func (s *Source) ConfigMapKeys() KeyFilter { return s.details().configMapKeys }

// SharesOnlyConfigMap reports whether a Secret that mirrors the source gets no more than a ConfigMap would.
func (s *Source) SharesOnlyConfigMap() bool { return s.configMapOnly != No }

// Attaches tests whether a ServiceAccount should get the source's automatic mirror as a pull secret.
func (s *Source) Attaches(account string) Answer {
	if accounts := s.details().accounts; accounts != nil {
		return accounts.matches(account)
	}
	return No
}

// Mapping renames the keys of automatic mirrors.
func (s *Source) Mapping() Mapping { return s.details().mapping }

// Copying says which of the source's labels and annotations its mirrors get.
func (s *Source) Copying() (labels, annotations Copying) {
	return s.details().labels, s.details().annotations
}

// problems includes the patterns that have since proved too slow.
func (s *Source) problems() []Problem {
	d := s.details()
	problems := slices.Clone(d.problems)
	for _, list := range []*list{d.allowedIn.list, d.autoIn.list, d.excluded, d.accounts, d.labels.included, d.annotations.included} {
		problems = append(problems, list.slowness()...)
	}
	return problems
}

// readable is Unknown for an annotation that cannot be read.
func readable(a Annotation, invalid bool) Permission {
	if invalid {
		return Permission{Answer: Unknown, Rule: a}
	}
	return Permission{Answer: Yes}
}

// Allows tests whether the namespace may hold a mirror of the source's own kind. A nil Source allows none.
func (s *Source) Allows(ns *Namespace) Permission {
	allowed := s.allowsNamespace(ns)
	if allowed.Answer == No && !allowed.ByNamespace || s.configMapOnly == No {
		return allowed
	}
	// Which keys the mirror gets depends on these two.
	noKeys := s.ConfigMapKeys().Names == nil
	return all(allowed, readable(AutoEnabled, s.configMapOnly == Unknown), readable(ConfigMapKeys, noKeys))
}

// allowsNamespace is what mirrors of both kinds need.
func (s *Source) allowsNamespace(ns *Namespace) Permission {
	if s == nil || s.Allowed == No {
		return Permission{Answer: No, Rule: Allowed}
	}
	d, admitted := s.details(), Permission{Answer: Yes}
	if d.excluded != nil {
		admitted = Permission{Answer: d.excluded.matches(ns.Name).Not(), Rule: ExcludedNamespaces}
	}
	return all(admitted, Permission{Answer: s.Allowed, Rule: Allowed}, d.allowedIn.holds(ns), readable(Keys, d.keys.Invalid))
}

// AllowsConfigMap is Allows for a ConfigMap that mirrors a Secret.
func (s *Source) AllowsConfigMap(ns *Namespace) Permission {
	allowed := s.allowsNamespace(ns)
	if allowed.Answer == No && !allowed.ByNamespace {
		return allowed
	}
	consent := readable(ConfigMapKeys, s.ConfigMapKeys().Invalid)
	if s.ConfigMapKeys().All() {
		consent = Permission{Answer: No, Rule: ConfigMapKeys}
	}
	return all(allowed, consent)
}

// Wants tests whether the namespace should hold an automatic mirror. named says
// whether the mirror in question has the name that the source gives its mirrors.
func (s *Source) Wants(ns *Namespace, named bool) Permission {
	allowed := s.Allows(ns)
	if allowed.Answer == No && !allowed.ByNamespace {
		return allowed
	}
	name := Permission{Answer: AnswerOf(named), Rule: NameOverride}
	if s.invalidName || s.misspeltName && !named {
		name.Answer = Unknown
	}
	return all(allowed, Permission{Answer: s.Auto, Rule: AutoEnabled}, s.pushesTo(ns), name)
}

// WantsConfigMap is Wants for a ConfigMap of that name that mirrors a Secret.
func (s *Source) WantsConfigMap(ns *Namespace, name string) Permission {
	allowed := s.AllowsConfigMap(ns)
	if allowed.Answer == No && !allowed.ByNamespace {
		return allowed
	}
	enabled := Permission{Answer: s.AutoConfigMap, Rule: AutoConfigMap}
	if enabled.Answer == Yes && name != s.ConfigMapName {
		enabled.Answer = No
	}
	return all(allowed, enabled, s.pushesTo(ns))
}

// pushesTo is what automatic mirrors of both kinds need, beyond being allowed.
func (s *Source) pushesTo(ns *Namespace) Permission {
	// A namespace opts out for tidiness, not secrecy. So only its No is ByNamespace, and needs a live read.
	welcome := Permission{Answer: ns.AutoDisabled.Not(), Rule: AutoDisabled, ByNamespace: ns.AutoDisabled != No}
	return all(s.details().autoIn.holds(ns), welcome, readable(AutoKeyMapping, s.Mapping().Invalid))
}

// Selector returns one that every namespace passes which the source's selectors allow, or "".
func (s *Source) Selector(automatic bool) string {
	var parts []string
	for _, set := range []namespaceSet{s.details().allowedIn, s.details().autoIn} {
		if set.selector != nil && set.selector.parsed != nil {
			parts = append(parts, set.selector.parsed.String())
		}
		if !automatic {
			break
		}
	}
	return strings.Join(parts, ",")
}
