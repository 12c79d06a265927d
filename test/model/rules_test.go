package model

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file restates the rules of docs/annotations.md and docs/clusters.md, for the values that the actions use.

// answer is ordered so that min is AND, max is OR, and yes minus an answer is NOT.
type answer int

const (
	no answer = iota
	unknown
	yes
)

func when(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

func boolean(o *Object, name string) answer {
	switch o.Annotation(name) {
	case "true":
		return yes
	case "", "false":
		return no
	default:
		return unknown
	}
}

var patterns sync.Map

// compile returns nil for an invalid entry.
func compile(entry string) *regexp.Regexp {
	known, ok := patterns.Load(entry)
	if !ok {
		known, _ = regexp.Compile("^(?:" + entry + ")$")
		patterns.Store(entry, known)
	}
	pattern, _ := known.(*regexp.Regexp)
	return pattern
}

func listed(list, name string) (a answer) {
	for entry := range strings.SplitSeq(list, ",") {
		if pattern := compile(entry); pattern == nil {
			a = max(a, unknown)
		} else {
			a = max(a, when(pattern.MatchString(name)))
		}
	}
	return a
}

func names(o *Object, annotation, name string) bool {
	return slices.Contains(strings.Split(o.Annotation(annotation), ","), name)
}

// place is a namespace of the hub, or of another cluster. Its object is nil while it does not exist.
type place struct {
	cluster, name string
	object        *Object
}

func (p place) open() bool { return p.object != nil && p.object.DeletionTimestamp == nil }

// welcoming leaves out what no live read is promised for: that the namespace has opted
// out, is going, or has yet to come.
func (p place) welcoming() place {
	labelled := &Object{}
	if p.object != nil {
		labelled.Labels = p.object.Labels
	}
	return place{p.cluster, p.name, labelled}
}

func (p place) passes(source *Object, annotation string) answer {
	list := source.Annotation(annotation)
	selector := source.Annotation(annotation + "-selector")
	if list == "" && selector == "" {
		return yes
	}
	label, value, _ := strings.Cut(selector, "=")
	return max(listed(list, p.name), when(selector != "" && p.object != nil && p.object.Labels[label] == value))
}

// link is how a mirror stands to its source.
type link struct {
	source    ref
	automatic bool
	// public is set for a ConfigMap of a Secret.
	public bool
}

// linkOf reports false for an object that is no mirror of the hub's.
func linkOf(cluster, resource string, o *Object) (l link, isMirror bool) {
	from, hub, _ := strings.Cut(o.Annotation("reflected-from"), "@")
	switch kind, key, _ := strings.Cut(from, "/"); {
	case isBackup(o):
		return link{}, false
	case o.Annotation("reflects-secret") != "":
		return link{source: ref{"secrets", o.Annotation("reflects-secret")}, public: true}, cluster == ""
	case o.Annotation("reflects") != "":
		l.source = ref{resource, o.Annotation("reflects")}
		isMirror = cluster == ""
	case from != "":
		l.source = ref{kind + "s", key}
		isMirror = (hub == "") == (cluster == "")
	}
	l.public = l.source.resource != resource
	l.automatic = o.Annotation("auto-reflects") == "True" && (cluster != "" || l.source != ref{resource, o.Key()}) &&
		(strings.HasSuffix(l.source.key, "/"+o.Name) || o.Annotation("reflected-as") == o.Name)
	return l, isMirror
}

func isBackup(o *Object) bool { return o != nil && o.Annotation("reflected-backup-of") != "" }

// pulls reports whether an object in the hub is itself a mirror.
func pulls(o *Object) bool {
	return cmp.Or(o.Annotation("reflects"), o.Annotation("reflects-secret"), o.Annotation("reflected-from")) != ""
}

func (l link) allowed(source *Object, p place) answer {
	if source == nil {
		return no
	}
	list := "reflection-allowed-namespaces"
	if source.Annotation(list) == "" && source.Annotation(list+"-selector") == "" {
		list = "reflection-auto-namespaces"
	}
	unclearKeys := !l.public && listsOnlyConfigMapKeys(source) && !pulls(source) && boolean(source,
		"reflection-auto-enabled") == unknown
	lacksKeys := !l.public && sharesOnlyConfigMap(source) && source.Annotation("reflection-configmap-keys") == ""
	return min(boolean(source, "reflection-allowed"), p.passes(source, list),
		max(unknown, when(!unclearKeys && !lacksKeys)),
		yes-listed(source.Annotation("reflection-excluded-namespaces"), p.name),
		when(!l.public || source.Annotation("reflection-configmap-keys") != ""))
}

// listsOnlyConfigMapKeys reports whether a Secret asks for a ConfigMap, and has no reflection-keys.
func listsOnlyConfigMapKeys(source *Object) bool {
	asks := source.Annotation("reflection-configmap-keys") != "" || source.Annotation("reflection-auto-configmap") != ""
	return asks && source.Type != "" && source.Annotation("reflection-keys") == ""
}

// sharesOnlyConfigMap reports whether a Secret that mirrors the source gets no more than a ConfigMap would.
func sharesOnlyConfigMap(source *Object) bool {
	return listsOnlyConfigMapKeys(source) && (pulls(source) || boolean(source, "reflection-auto-enabled") != yes)
}

// name is that of the source's automatic mirrors, or empty if it has none of this kind.
func (l link) name(source *Object) string {
	if l.public {
		return source.Annotation("reflection-auto-configmap")
	}
	return cmp.Or(source.Annotation("reflection-name-override"), source.Name)
}

// wanted is about an automatic mirror of the given name.
func (l link) wanted(source *Object, p place, name string) answer {
	if source == nil || !p.open() || pulls(source) || name != l.name(source) ||
		!l.public && p.cluster == "" && source.Key() == p.name+"/"+name {
		return no
	}
	return min(l.allowed(source, p), max(when(l.public), boolean(source, "reflection-auto-enabled")),
		p.passes(source, "reflection-auto-namespaces"),
		yes-boolean(p.object, "reflection-auto-disabled"), reaches(source, p.cluster))
}

// reaches is unknown where the source names a cluster that the hub does not have.
func reaches(source *Object, cluster string) answer {
	switch {
	case cluster == "" || names(source, "reflection-clusters", cluster):
		return yes
	case source.Annotation("reflection-clusters") != "":
		return unknown
	default:
		return no
	}
}

// isKept reports whether the mirror outlives a source that is gone, or whose name another object has taken.
func isKept(mirror, source *Object) bool {
	if mirror.Annotation("reflected-keep") == "" || source == nil {
		return mirror.Annotation("reflected-keep") != ""
	}
	l, _ := linkOf("", "", source)
	pushes := !pulls(source) && boolean(source, "reflection-allowed") != no &&
		(boolean(source, "reflection-auto-enabled") != no || source.Annotation("reflection-auto-configmap") != "")
	declines := source.Annotation("reflection-allowed") == "false" ||
		source.Annotation("reflection-auto-enabled") == "false"
	return l.automatic || string(source.UID) != mirror.Annotation("reflected-uid") && !pushes && !declines
}

// shared is the part of the source's data that may leave it.
func (l link) shared(source *Object) Data {
	data := maps.Clone(source.Data)
	maps.DeleteFunc(data, func(key, value string) bool {
		return source.Annotation("reflection-keys") != "" && !names(source, "reflection-keys", key) ||
			(l.public || sharesOnlyConfigMap(source)) &&
				(!names(source, "reflection-configmap-keys", key) || strings.Contains(value, "PRIVATE KEY"))
	})
	return data
}

func (l link) mapping(source, mirror *Object) string {
	if l.automatic {
		return source.Annotation("reflection-auto-key-mapping")
	}
	return mirror.Annotation("reflection-key-mapping")
}

// written is the part of a mirror's data that is not the mirror's own.
func (l link) written(mirror *Object) Data {
	data := maps.Clone(mirror.Data)
	maps.DeleteFunc(data, func(key, _ string) bool { return !l.automatic && !names(mirror, "reflected-data", key) })
	return data
}

// mayBeHeld reports whether the source is empty or names a key in vain, and the mirror would lose a key.
func (l link) mayBeHeld(source, mirror *Object, given Data) bool {
	named := source.Annotation("reflection-keys") + "," + l.mapping(source, mirror)
	if l.public || sharesOnlyConfigMap(source) {
		named += "," + source.Annotation("reflection-configmap-keys")
	}
	shared := l.shared(source)
	broken := len(source.Data) == 0
	for entry := range strings.SplitSeq(named, ",") {
		key, _, _ := strings.Cut(entry, ":")
		broken = broken || key != "" && shared[key] == ""
	}
	isLost := func(key string) bool { return given[key] == "" }
	return broken && slices.ContainsFunc(slices.Collect(maps.Keys(l.written(mirror))), isLost)
}

// holds reports whether the mirror has the data, and otherwise only keys of its own.
func (l link) holds(mirror *Object, data Data) bool {
	have := Data{}
	maps.Copy(have, l.written(mirror))
	for key := range data {
		have[key] = mirror.Data[key]
	}
	return maps.Equal(have, data)
}

// given is what the mirror should hold. It reports false if two keys would have one name.
func (l link) given(source, mirror *Object) (Data, bool) {
	renamed := map[string][]string{}
	for pair := range strings.SplitSeq(l.mapping(source, mirror), ",") {
		from, to, _ := strings.Cut(pair, ":")
		renamed[from] = append(renamed[from], to)
	}
	data := Data{}
	for key, value := range l.shared(source) {
		if renamed[key] == nil {
			renamed[key] = []string{key}
		}
		for _, name := range renamed[key] {
			if data[name] != "" {
				return nil, false
			}
			data[name] = value
		}
	}
	return data, true
}

// typeOf is the type of an automatic mirror that holds the data.
func (l link) typeOf(source *Object, data Data) corev1.SecretType {
	switch {
	case l.public:
		return ""
	case lacksRequiredKey(source.Type, data):
		return corev1.SecretTypeOpaque
	default:
		return source.Type
	}
}

func lacksRequiredKey(t corev1.SecretType, data Data) bool {
	return t == corev1.SecretTypeDockerConfigJson && data[corev1.DockerConfigJsonKey] == ""
}

// stuck reports whether no update can make the mirror hold what the source gives.
func (l link) stuck(source, mirror *Object) bool {
	data, ok := l.given(source, mirror)
	return ok && (mirror.Immutable != nil && !maps.Equal(mirror.Data, data) || lacksRequiredKey(mirror.Type, data) ||
		l.automatic && mirror.Type != l.typeOf(source, data))
}

// attaches reports whether the source asks for its automatic mirrors in the ServiceAccount.
func attaches(source *Object, account string) bool {
	return source != nil && source.Type == corev1.SecretTypeDockerConfigJson &&
		listed(source.Annotation("reflection-service-accounts"), account) == yes
}

// attachesItself tests whether a Secret that is no mirror belongs in a ServiceAccount of its own namespace.
func attachesItself(source *Object, p place, account string) answer {
	elsewhere := *source
	elsewhere.Namespace = ""
	return min(when(attaches(source, account)), link{automatic: true}.wanted(&elsewhere, p, source.Name))
}

func describe(o *Object) string {
	if o == nil {
		return "(nothing)"
	}
	return strings.ReplaceAll(fmt.Sprintf("%s@%s %s %v %v immutable=%t", o.Key(), o.ResourceVersion, o.Type, o.Data,
		o.Annotations, o.Immutable != nil), Prefix, "")
}
