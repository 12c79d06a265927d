package access

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file has the ways in for a namespace that a source does not let in today. It makes no request.

// Opening is such a way.
type Opening struct {
	Source object.Ref `json:"source"`
	By     Entrance   `json:"by"`
	// Cluster and Namespace are for an opening ByName.
	Cluster   string   `json:"cluster,omitzero"`
	Namespace string   `json:"namespace,omitzero"`
	Keys      []string `json:"keys"`
	Rule      string   `json:"rule"`
	Why       string   `json:"why"`
}

// Entrance is what a namespace needs to get in.
type Entrance string

// The entrances. ByAnyName is for a source that has no list and no selector.
const (
	ByName    Entrance = "name"
	ByPattern Entrance = "pattern"
	ByLabel   Entrance = "label"
	ByAnyName Entrance = "any"
)

func (a *audit) addOpenings(source *plan.Object, keysOfInterest sets.Set[string]) {
	entrances := source.Rules.Source.Entrances()
	if a.hub.Scope.Watched != nil {
		// No other namespace counts, and no selector.
		entrances = rules.Entrances{Names: a.hub.Scope.Watched}
	}
	keys := slices.DeleteFunc(sets.List(keysOfInterest), func(key string) bool {
		return !source.Offers.To(source.Ref.Kind).Gives(key)
	})
	if source.Rules.Source.Allowed != rules.Yes || source.Ignored() || len(keys) == 0 {
		return
	}
	add := func(by Entrance, rule annotation.Key, who string) {
		why := who + outcome(a.hub, source, entrances)
		a.Openings = append(a.Openings, Opening{Source: source.Ref, By: by, Keys: keys, Rule: rule.Name(), Why: why})
	}

	if entrances.ByLabel && a.couldBeRelabelled(source) {
		add(ByLabel, entrances.Selector, "a namespace can let itself in by a label: one that matches "+
			source.Setting(entrances.Selector))
	}
	if a.filter.Namespace != "" {
		return
	}
	if entrances.Everyone {
		add(ByAnyName, annotation.Allowed, "any namespace that does not exist yet")
	}
	if entrances.Selector != "" && !entrances.ByLabel {
		add(ByPattern, entrances.Selector, "a namespace that does not exist yet and matches "+
			source.Setting(entrances.Selector))
	}
	for _, pattern := range entrances.Patterns {
		add(ByPattern, entrances.List, "a namespace that does not exist yet and matches the pattern "+display.Quote(pattern))
	}
	for _, w := range a.worlds {
		for _, name := range entrances.Names {
			a.addMissingNamespace(w, source, name, keys)
		}
	}
}

// couldBeRelabelled is false if the one namespace that is asked about is let in already, or no label would help.
func (a *audit) couldBeRelabelled(source *plan.Object) bool {
	if a.filter.Namespace == "" {
		return true
	}
	permission := source.Rules.Source.Allows(a.hub.Target.Namespace(a.filter.Namespace))
	return permission.Answer != rules.Yes && permission.ByNamespace
}

func (a *audit) addMissingNamespace(w plan.World, source *plan.Object, name string, keys []string) {
	if w.Target.Namespace(name).Exists != rules.No {
		return
	}
	ns := &rules.Namespace{Name: name, Exists: rules.Yes}
	if w.Scope.Watched == nil {
		ns.Labels = labels.Set{corev1.LabelMetadataName: name}
	}
	gets := "gets it pushed"
	grants := plan.WouldPush(w, source, ns)
	if grants == nil && w.TargetName == "" {
		gets = "may pull it"
		grants = plan.WouldFill(a.planned.World, source, ns)
	}
	if grants == nil {
		return
	}
	place := object.Ref{Cluster: w.TargetName, Namespace: name}.Place()
	a.Openings = append(a.Openings, Opening{
		Source:    source.Ref,
		By:        ByName,
		Cluster:   w.TargetName,
		Namespace: name,
		Keys:      keys,
		Rule:      grants[0].Rule,
		Why:       fmt.Sprintf("the namespace %s does not exist yet, and whoever creates it %s", place, gets),
	})
}

// outcome ends a sentence about a namespace that the source allows.
func outcome(w plan.World, source *plan.Object, entrances rules.Entrances) string {
	var pushRules []string
	for _, key := range entrances.PushRules {
		pushRules = append(pushRules, source.Setting(key))
	}
	pushes := source.Rules.Pushes() && max(source.Rules.Source.Auto, source.Rules.Source.AutoConfigMap) == rules.Yes

	text := " may pull it"
	switch {
	case pushes && pushRules == nil:
		text = " gets it pushed"
	case pushes:
		text += ", and gets it pushed if it also matches " + strings.Join(pushRules, " or ")
	}
	if clusters := source.Rules.Source.Clusters(); pushes && clusters != nil {
		text += "; the push also goes to the clusters " + display.Enumerate(clusters)
	}
	if annotation.ExcludedNamespaces.In(source.Annotations) != "" {
		text += "; but not if it matches " + source.Setting(annotation.ExcludedNamespaces)
	}
	if !w.Scope.Targets.IsZero() {
		text += "; but only within the controller's --target-namespaces"
	}
	return text
}
