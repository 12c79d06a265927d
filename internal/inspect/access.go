package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Access is some namespaces that gain or lose the same keys of one source.
type Access struct {
	Source     rules.Ref    `json:"source"`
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

func (a Access) print(p *Page) {
	sign, colour, verb := "+", wary, string(a.Change)
	if a.Change == Loses || a.Change == CannotPull {
		sign, colour = "-", bad
	}
	if len(a.Namespaces) == 1 && (a.Change == Gains || a.Change == Loses) {
		verb += "s"
	}
	keys := rules.Printable(strings.Join(a.Keys, ", "))
	text := fmt.Sprintf("  %s %s %s %s of %s", sign, strings.Join(a.Namespaces, ", "), verb, keys, a.Source)
	if a.InConfigMap {
		text += ", in a ConfigMap"
	}
	p.line(colour, text)
}

// accessTally gathers the namespaces of each Access.
type accessTally struct {
	*application
	namespaces map[accessGroup]sets.Set[string]
	// keysByDigest saves a read of each mirror, as the cache keeps no names of keys.
	keysByDigest map[plan.Digest][]string
}

type accessGroup struct {
	source      rules.Ref
	change      AccessChange
	inConfigMap bool
	// keys are joined by commas, which no key holds.
	keys string
}

func accessChanges(ctx context.Context, a *application, writes []plan.Decision) ([]Access, error) {
	t := accessTally{a, map[accessGroup]sets.Set[string]{}, map[plan.Digest][]string{}}
	for _, d := range writes {
		if d.Account != nil {
			continue
		}
		before, err := t.liveKeys(ctx, d)
		if err != nil {
			return nil, err
		}
		var after []string
		if d.Action != plan.Delete {
			after = d.Desired.Body.Content.Keys()
		}
		inConfigMap := d.Mirror.Kind != d.Source.Kind
		t.add(accessGroup{source: d.Source, change: Gains, inConfigMap: inConfigMap}, d.Mirror.Place(), after, before)
		t.add(accessGroup{source: d.Source, change: Loses, inConfigMap: inConfigMap}, d.Mirror.Place(), before, after)
	}
	t.addPulls()

	changes := []Access{}
	for group, namespaces := range t.namespaces {
		changes = append(changes, Access{group.source, group.change, strings.Split(group.keys, ","), sets.List(namespaces), group.inConfigMap})
	}
	slices.SortFunc(changes, func(a, b Access) int {
		return cmp.Or(rules.CompareRefs(a.Source, b.Source), cmp.Compare(a.Change, b.Change), slices.Compare(a.Keys, b.Keys), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	})
	return changes, nil
}

// add takes the keys that are in these, and not in those.
func (t accessTally) add(group accessGroup, namespace string, these, those []string) {
	group.keys = strings.Join(sets.List(sets.New(these...).Delete(those...)), ",")
	// To say that it may pull what it gets anyway would only be noise.
	implied := group
	implied.change = map[AccessChange]AccessChange{MayPull: Gains, CannotPull: Loses}[group.change]
	if group.keys == "" || t.namespaces[implied].Has(namespace) {
		return
	}
	if t.namespaces[group] == nil {
		t.namespaces[group] = sets.New[string]()
	}
	t.namespaces[group].Insert(namespace)
}

// liveKeys lists those that the mirror now has from the decision's source.
func (t accessTally) liveKeys(ctx context.Context, d plan.Decision) ([]string, error) {
	mirror, _ := t.store.Object(d.Mirror)
	if mirror == nil || mirror.Rules.Mirror == nil || mirror.Rules.Mirror.Source != d.Source || !mirror.Filled() {
		return nil, nil
	}
	if mirror.Body != nil && t.keysByDigest[mirror.Body.Digest] != nil {
		return t.keysByDigest[mirror.Body.Digest], nil
	}
	whole, err := t.store.GetWhole(ctx, d.Mirror)
	if whole == nil {
		return nil, err
	}
	t.keysByDigest[whole.Body.Digest] = whole.Body.Content.Keys()
	return t.keysByDigest[whole.Body.Digest], nil
}

// addPulls tries each changed source in every namespace, and every other in the changed namespaces.
func (t accessTally) addPulls() {
	compare := func(source rules.Ref, namespaces []*rules.Namespace) {
		for _, ns := range namespaces {
			before, after := t.pullable(t.store, source, ns.Name), t.pullable(t.overlay, source, ns.Name)
			t.add(accessGroup{source: source, change: MayPull}, ns.Name, after, before)
			t.add(accessGroup{source: source, change: CannotPull}, ns.Name, before, after)
		}
	}
	all, changed := t.Namespaces([]rules.Hint{{}}), slices.Collect(maps.Values(t.overlay.namespaces))
	for ref, object := range t.objects {
		if before, _ := t.store.Object(ref); object.Rules.Shares() || before != nil && before.Rules.Shares() {
			compare(ref, all)
		}
	}
	for _, source := range t.store.Sources() {
		compare(source.Ref, changed)
	}
}

// pullable lists the keys that a direct mirror in the namespace would get.
func (t accessTally) pullable(cluster plan.Cluster, ref rules.Ref, namespace string) []string {
	source, _ := cluster.Object(ref)
	ns, scope := cluster.Namespace(namespace), t.store.Scope()
	if source == nil || source.Body == nil || source.Body.Content == nil || namespace == ref.Namespace || ns.Exists != rules.Yes ||
		!scope.Reads(ref.Namespace) || !scope.Writes(namespace, false) || source.Rules.Source.Allows(ns).Answer != rules.Yes {
		return nil
	}
	shared := source.SharedKeys()
	return slices.DeleteFunc(source.Body.Content.Keys(), func(key string) bool { return !shared.Admits(key) })
}
