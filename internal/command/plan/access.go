package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/reach"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Access is some namespaces that gain or lose the same keys of one source.
type Access struct {
	Source     object.Ref   `json:"source"`
	Change     AccessChange `json:"change"`
	Keys       []string     `json:"keys"`
	Namespaces []string     `json:"namespaces"`
	// InConfigMap is set for the keys of a Secret that a ConfigMap holds.
	InConfigMap bool `json:"inConfigMap,omitzero"`
}

// AccessChange is a way to gain or lose keys.
type AccessChange string

// The changes. A namespace that may pull has the keys as soon as someone there makes a direct mirror.
const (
	Gains      AccessChange = "gain"
	Loses      AccessChange = "lose"
	MayPull    AccessChange = "may now pull"
	CannotPull AccessChange = "may no longer pull"
)

// impliedBy has, for a change of the right to pull, the change of keys that makes it not worth a line.
var impliedBy = map[AccessChange]AccessChange{MayPull: Gains, CannotPull: Loses}

// accessGroup is an Access without its namespaces.
type accessGroup struct {
	source      object.Ref
	change      AccessChange
	inConfigMap bool
	// keys are joined by commas, which no key holds.
	keys string
}

// accessTally gathers the namespaces of each Access.
type accessTally map[accessGroup]sets.Set[string]

func accessChanges(ctx context.Context, view *survey.View, after *applied, writes []plan.Decision) ([]Access, error) {
	t := accessTally{}
	for _, d := range writes {
		keysBefore, err := liveKeys(ctx, view, d)
		if err != nil {
			return nil, err
		}
		t.addWrite(d, keysBefore)
	}

	// A source is tried where it is allowed, before or after.
	// Unless the source has changed, only a changed namespace matters.
	w := view.Hub.World()
	relabelled := reach.NewNamespaces(after.relabelled())
	for _, ref := range object.SortRefs(append(view.Hub.ObjectsToCheck(), after.ObjectsToCheck()...)) {
		live, _ := view.Hub.Object(ref)
		changed, _ := after.Object(ref)
		hints := slices.Concat(allowedReach(live), allowedReach(changed))
		namespaces := relabelled.Covered(hints)
		if !offersTheSame(live, changed) {
			namespaces = append(namespaces, after.Namespaces(hints)...)
		}
		t.addPulls(w, after.In(w), ref, namespaces)
	}
	return t.list(), nil
}

// relabelled lists each namespace that a source may now answer differently, both as it was and as it would be.
func (a *applied) relabelled() (versions []*rules.Namespace) {
	for name, ns := range a.ChangedNamespaces {
		live := a.hub.Namespace(name)
		if live.Exists != ns.Exists || live.Terminating != ns.Terminating || !maps.Equal(live.Labels, ns.Labels) {
			versions = append(versions, live, ns)
		}
	}
	return versions
}

func allowedReach(source *plan.Object) []rules.Hint {
	if source == nil || !source.Rules.Shares() {
		return nil
	}
	return source.Rules.Source.AllowedReach()
}

// offersTheSame reports whether any namespace could pull the same keys from both versions of a source.
func offersTheSame(a, b *plan.Object) bool {
	if a == nil || b == nil || a.Offers == nil || b.Offers == nil {
		return false
	}
	return maps.Equal(a.Annotations, b.Annotations) && a.Body.Digest == b.Body.Digest && a.Body.Type == b.Body.Type
}

func (t accessTally) addWrite(d plan.Decision, keysBefore []string) {
	var keysAfter []string
	if d.Action != plan.Delete {
		keysAfter = d.Desired.Body.Content.Keys()
		// A key that stays as the mirror has it is neither gained nor lost.
		keysBefore = append(slices.DeleteFunc(slices.Clone(keysAfter), d.Desired.Body.Content.HoldsValue), keysBefore...)
	}
	group := accessGroup{source: d.Source, inConfigMap: d.Mirror.Kind != d.Source.Kind}
	t.addDifference(group, Gains, d.Mirror.Place(), keysAfter, keysBefore)
	t.addDifference(group, Loses, d.Mirror.Place(), keysBefore, keysAfter)
}

func (t accessTally) addPulls(before, after plan.World, source object.Ref, namespaces []*rules.Namespace) {
	for _, ns := range namespaces {
		keysBefore := pullableKeys(before, source, ns.Name)
		keysAfter := pullableKeys(after, source, ns.Name)
		t.addDifference(accessGroup{source: source}, MayPull, ns.Name, keysAfter, keysBefore)
		t.addDifference(accessGroup{source: source}, CannotPull, ns.Name, keysBefore, keysAfter)
	}
}

// addDifference records the change for the keys that are in have, and not in minus.
func (t accessTally) addDifference(group accessGroup, change AccessChange, namespace string, have, minus []string) {
	group.keys = strings.Join(sets.List(sets.New(have...).Delete(minus...)), ",")
	group.change = impliedBy[change]
	if group.keys == "" || t[group].Has(namespace) {
		return
	}
	group.change = change
	if t[group] == nil {
		t[group] = sets.New[string]()
	}
	t[group].Insert(namespace)
}

func (t accessTally) list() []Access {
	changes := []Access{}
	for group, namespaces := range t {
		changes = append(changes, Access{
			Source:      group.source,
			Change:      group.change,
			Keys:        strings.Split(group.keys, ","),
			Namespaces:  sets.List(namespaces),
			InConfigMap: group.inConfigMap,
		})
	}
	slices.SortFunc(changes, func(a, b Access) int {
		return cmp.Or(
			object.CompareRefs(a.Source, b.Source),
			cmp.Compare(a.Change, b.Change),
			slices.Compare(a.Keys, b.Keys),
			cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)),
		)
	})
	return changes
}

// pullableKeys lists the keys that a direct mirror in the namespace would get.
func pullableKeys(w plan.World, ref object.Ref, namespace string) []string {
	source, _ := w.Source.Object(ref)
	ns := w.Target.Namespace(namespace)
	switch {
	case source == nil, source.Offers == nil, namespace == ref.Namespace, ns.Exists != rules.Yes, ns.Terminating:
		return nil
	case !w.Scope.Reads(ref.Namespace), !w.Scope.Writes(namespace, false):
		return nil
	case source.Rules.Source.Allows(ns).Answer != rules.Yes:
		return nil
	}
	given := source.Offers.To(ref.Kind)
	return slices.DeleteFunc(source.Offers.Content().Keys(), func(key string) bool { return !given.Gives(key) })
}

// liveKeys lists the keys that the mirror now has from the decision's source.
func liveKeys(ctx context.Context, view *survey.View, d plan.Decision) (_ []string, err error) {
	cluster := view.Named(d.Mirror.Cluster)
	mirror, _ := cluster.Object(d.Mirror)
	if mirror == nil || mirror.Rules.Mirror == nil || mirror.Rules.Mirror.Source != d.Source || !mirror.Filled() {
		return nil, nil
	}
	if mirror.Outline == nil {
		mirror, err = cluster.Get(ctx, d.Mirror)
	}
	if mirror == nil || mirror.Outline == nil {
		return nil, err
	}
	return mirror.Outline.Keys(), nil
}
