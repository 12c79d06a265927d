package explain

import (
	"cmp"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// unlistedNamespace is a namespace that no list or selector would pick on purpose.
var unlistedNamespace = &rules.Namespace{Name: "q7-unheard-of-x9", Exists: rules.Yes, Labels: labels.Set{}}

// addSourceNotes adds what the source alone tells.
func (e *Explanation) addSourceNotes(source *plan.Object) {
	if source.Rules.Source.Allows(unlistedNamespace).Answer == rules.Yes {
		e.noteOpenSource(source)
	}
	for _, row := range annotation.Table {
		if row.Shapes && row.Key.In(source.Annotations) != "" {
			e.note("Its mirrors are shaped by ", source.Setting(row.Key), ".")
		}
	}
	if waves := source.Rules.Source.Waves(); waves.Count() > 0 && waves.Invalid == "" {
		e.note("Its updates go out in waves, ", waves.Wait.String(), " apart, by ", source.Setting(annotation.Waves), ".")
	}
	if source.Rules.Source.Waves().Paused {
		e.note("Its updates are paused, by ", source.Setting(annotation.Paused), ".")
	}
	for _, t := range source.Rules.Source.Templates().List {
		e.note("A template makes the key ", t.Key, ", from ", cmp.Or(display.Enumerate(t.Inputs()), "no other"), ".")
	}
	if source.Rules.Source != nil && source.Rules.Source.SharesOnlyConfigMap() {
		e.note("A Secret that pulls it gets only the keys that a ConfigMap gets. To share more, name them in ",
			annotation.Keys.Name(), ".")
	}
	if expiry := source.Expiry(); !expiry.IsZero() {
		e.note("Its certificate expires on ", display.Date(expiry), ".")
	}
}

func (e *Explanation) noteOpenSource(source *plan.Object) {
	because := "nothing narrows " + annotation.Allowed.Name()
	for _, key := range []annotation.Key{annotation.AllowedSelector, annotation.AllowedNamespaces} {
		if _, present := source.Annotations[string(key)]; present && key.In(source.Annotations) == "" {
			because = key.Name() + " is blank, as an empty template variable would leave it"
		}
	}
	who := "Any namespace"
	if annotation.ExcludedNamespaces.In(source.Annotations) != "" {
		who += " that is not excluded"
	}
	e.note(who, " may pull this ", string(e.Kind), ": ", because,
		". To limit that, set ", annotation.AllowedNamespaces.Name(), ".")
}

// addClusterNotes adds what the source tells together with the hub's namespaces and Certificates.
func (e *Explanation) addClusterNotes(w plan.World, source *plan.Object) {
	var onlyAllowed, wanted int
	for _, ns := range w.Source.Namespaces([]rules.Hint{{}}) {
		permission := source.Rules.Source.Wants(ns, true)
		switch {
		case ns.Name == source.Ref.Namespace:
		case permission.Answer != rules.No:
			wanted++
		case source.Rules.Source.Allows(ns).Answer == rules.No:
		case permission.Rule == annotation.AutoNamespaces, permission.Rule == annotation.AutoSelector:
			onlyAllowed++
		}
	}
	if onlyAllowed > 0 && wanted == 0 {
		e.note("The allowed namespaces and the automatic ones do not overlap. A namespace must pass both.")
	}
	certificates, _ := w.Source.Certificates(source.Ref)
	if len(certificates) > 0 && certificates[0].Template.Source == nil && !source.Declared {
		e.note("The Certificate ", certificates[0].Ref.Name, " fills this Secret. Put the annotations in its ",
			"secretTemplate, or they and the mirrors go when the Secret is made again.")
	}
}
