package access

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file has the namespaces that a source lets in. It makes no request.

func (a *audit) addSource(source *plan.Object) {
	keys := a.keysOfInterest(a.planned.World, source)
	isEmptyLink := keys.Len() == 0 && (source.Rules.Mirror != nil || a.isFurtherLink(source))
	if source.Offers == nil || isEmptyLink {
		return
	}
	for _, w := range a.worlds {
		if w.TargetName == "" || source.Rules.PushesTo(w.TargetName) {
			a.addPushes(w, source)
		}
	}
	a.addPulls(source, keys)
	a.addOpenings(source, keys)
	if a.filter.Namespace == "" {
		a.Problems = append(a.Problems, survey.Problems(a.hub, source.Ref, nil)...)
	}
}

func (a *audit) addPushes(w plan.World, source *plan.Object) {
	for _, ns := range a.namespacesFor(w, source) {
		for _, grant := range plan.WouldPush(w, source, ns) {
			entry := newEntry(grant.Mirror, source.Ref, grant.Content.Keys(), grant.Cause)
			d := a.decisions[grant.Mirror]
			if rival := slices.IndexFunc(d.Rivals, func(s plan.Status) bool { return s.Source == source.Ref }); rival >= 0 {
				entry.State = plan.Blocked
				entry.Why += "; but " + d.Rivals[rival].Problem.Why()
			} else if d.Source == source.Ref {
				entry.State = a.states[grant.Mirror]
			}
			a.Pushed = append(a.Pushed, entry)
		}
	}
}

// addPulls leaves out a link that gives a namespace nothing more than a nearer source does.
// Otherwise the answer could have a line for each pair of namespaces.
func (a *audit) addPulls(source *plan.Object, keys sets.Set[string]) {
	isFurtherLink := a.isFurtherLink(source)
	for _, ns := range a.namespacesFor(a.hub, source) {
		before := a.pullable[ns.Name]
		isNew := func(key string) bool { return !before.Has(source.Offers.Content().Sum(key)) }
		if isFurtherLink && !slices.ContainsFunc(keys.UnsortedList(), isNew) {
			continue
		}
		for _, grant := range plan.WouldFill(a.planned.World, source, ns) {
			given := slices.DeleteFunc(grant.Content.Keys(), func(key string) bool { return !keys.Has(key) })
			if isFurtherLink && !slices.ContainsFunc(given, isNew) {
				continue
			}
			entry := newEntry(grant.Mirror, source.Ref, given, grant.Cause)
			entry.Origin = originOf(source)
			a.MayPull = append(a.MayPull, entry)
			a.notePullable(ns.Name, grant.Content, given)
		}
	}
}

func (a *audit) notePullable(namespace string, content *object.Content, keys []string) {
	if !a.isAboutOneSource() {
		return
	}
	if a.pullable[namespace] == nil {
		a.pullable[namespace] = sets.New[object.Digest]()
	}
	for _, key := range keys {
		a.pullable[namespace].Insert(content.Sum(key))
	}
}

// originOf is empty for a source that is no mirror.
func originOf(source *plan.Object) string {
	if origin := source.ChainOrigin(); origin != rules.Origin(source.Ref, "") {
		return origin
	}
	return ""
}
