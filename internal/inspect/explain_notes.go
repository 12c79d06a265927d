package inspect

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// unlistedNamespace is a namespace that no list or selector would pick on purpose.
var unlistedNamespace = &rules.Namespace{Name: "q7-unheard-of-x9", Exists: rules.Yes, Labels: labels.Set{}}

// addSourceNotes adds what the source alone tells.
func (e *Explanation) addSourceNotes(source *plan.Object) {
	if source.Rules.Source.Allows(unlistedNamespace).Answer == rules.Yes {
		because := "nothing narrows " + rules.Allowed.Name()
		for _, a := range []rules.Annotation{rules.AllowedSelector, rules.AllowedNamespaces} {
			if _, set := source.Annotations[string(a)]; set && a.In(source.Annotations) == "" {
				because = a.Name() + " is blank, as an empty template variable would leave it"
			}
		}
		but := ""
		if rules.ExcludedNamespaces.In(source.Annotations) != "" {
			but = " that is not excluded"
		}
		e.Notes = append(e.Notes, fmt.Sprintf("Any namespace%s may pull this %s: %s. To limit that, set %s.", but, e.Kind, because, rules.AllowedNamespaces.Name()))
	}
	for _, a := range []rules.Annotation{rules.Keys, rules.AutoKeyMapping, rules.NameOverride, rules.CopyLabels, rules.CopyAnnotations, rules.ConfigMapKeys, rules.ServiceAccounts} {
		if a.In(source.Annotations) != "" {
			e.Notes = append(e.Notes, "Its mirrors are shaped by "+setting(source, a)+".")
		}
	}
	if source.Rules.Source != nil && source.Rules.Source.SharesOnlyConfigMap() {
		e.Notes = append(e.Notes, "A Secret that pulls it gets only the keys that a ConfigMap gets. To share more, name them in "+rules.Keys.Name()+".")
	}
	if expiry := source.Expiry(); !expiry.IsZero() {
		e.Notes = append(e.Notes, "Its certificate expires on "+date(expiry)+".")
	}
}

// addClusterNotes adds what the source tells together with the namespaces and the Certificates.
func (x *explainer) addClusterNotes(source *plan.Object) {
	allowed, wanted := 0, 0
	for _, ns := range x.AllNamespaces() {
		switch permission := source.Rules.Source.Wants(ns, true); {
		case ns.Name == source.Ref.Namespace:
		case permission.Answer != rules.No:
			wanted++
		case source.Rules.Source.Allows(ns).Answer == rules.No:
		case permission.Rule == rules.AutoNamespaces || permission.Rule == rules.AutoSelector:
			allowed++
		}
	}
	if allowed > 0 && wanted == 0 {
		x.Notes = append(x.Notes, "The allowed namespaces and the automatic ones do not overlap. A namespace must pass both.")
	}
	if certificates, _ := x.Certificates(source.Ref); len(certificates) > 0 && certificates[0].Template.Source == nil && x.Scope().Declared[source.Ref] == nil {
		x.Notes = append(x.Notes, fmt.Sprintf(
			"The Certificate %s fills this Secret. Put the annotations in its secretTemplate, or they and the mirrors go when the Secret is made again.", certificates[0].Ref.Name))
	}
}
