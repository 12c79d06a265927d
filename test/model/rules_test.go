//go:build chart

package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file restates the rules of docs/annotations.md and docs/clusters.md, for the values that the actions use:
// who may have a mirror. content_test.go says what a mirror holds.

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
	if o == nil {
		return no
	}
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
	return max(listed(list, p.name), when(p.matches(selector)))
}

func (p place) matches(selector string) bool {
	label, value, _ := strings.Cut(selector, "=")
	return selector != "" && p.object != nil && p.object.Labels[label] == value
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
	if o == nil {
		return link{}, false
	}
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

// mustExist is wanted, for a source that has something to fill the mirror with.
func (l link) mustExist(source *Object, p place, name string) bool {
	if name == "" || l.wanted(source, p, name) != yes {
		return false
	}
	data, fits := l.given(source, nil)
	return fits && (!l.public || len(data) > 0)
}
