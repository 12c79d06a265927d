package survey

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file says what a View lacks.

// Unchecked is something that a subcommand was asked about, and could not see.
type Unchecked struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
	// Namespaces has all the places of which the Cause names the first few.
	Namespaces placeList `json:"namespaces,omitzero"`
}

// OtherNamespaces stands for all the namespaces that have not been asked about by name.
const OtherNamespaces = "other namespaces"

// placeList is joined by commas, which leaves an Unchecked comparable. Its JSON is a list.
type placeList string

func (l placeList) MarshalJSON() ([]byte, error) { return json.Marshal(strings.Split(string(l), ",")) }

// In names the places that the Unchecked is about.
func (u Unchecked) In(places []string) Unchecked {
	u.Cause += " in " + display.Enumerate(places)
	u.Namespaces = placeList(strings.Join(sets.List(sets.New(places...).Delete(OtherNamespaces)), ","))
	return u
}

// NoRightToList is the Unchecked for one or more resources in some places.
func NoRightToList(resources string, places []string) Unchecked {
	return Unchecked{Cause: "no right to list " + resources, Fix: `grant the verb "list" on ` + resources}.In(places)
}

func (u Unchecked) String() string {
	return display.Printable(problem.Problem{Cause: u.Cause, Fix: u.Fix}.Message())
}

// Failed is the Unchecked for a request that has failed.
func Failed(err error, consequence string) Unchecked {
	cause, fix := kube.CauseAndFix(err)
	return Unchecked{Cause: cause + ", so " + consequence, Fix: fix}
}

// UnseenCopies lists the places that may hold what the filter asks about, and that the view lacks.
func (v *View) UnseenCopies(filter Filter) []Unchecked {
	sources := slices.DeleteFunc(v.Hub.Sources(), func(source *plan.Object) bool { return !filter.concerns(source) })
	named, _ := v.Hub.Object(filter.Object)
	unseen := v.UnseenClusters(append(sources, named))

	// A source that is gone no longer tells where its mirrors are.
	mayBeAnywhere := named == nil
	if mayBeAnywhere {
		for _, name := range slices.Sorted(maps.Keys(v.Unreached())) {
			unseen = append(unseen, v.UnseenCluster(name))
		}
	}
	denied := v.Hub.Accounts().Denied()
	if denied != nil && (mayBeAnywhere || named.NamesAccounts()) {
		unseen = append(unseen, Failed(denied, "pull secrets are not checked"))
	}
	return append(unseen, v.UnseenConfigMaps(filter.Object)...)
}

// concerns reports whether the source may have a mirror that the filter asks about.
func (f *Filter) concerns(source *plan.Object) bool {
	switch {
	case !f.Object.IsZero():
		return source.Ref == f.Object
	case f.Admits(source.Ref):
		return true
	}
	ns := &rules.Namespace{Name: f.Namespace, Exists: rules.Unknown}
	return slices.ContainsFunc(source.MirrorsIn(ns.Name), func(mirror object.Ref) bool {
		return plan.Wants(source, mirror, ns).Answer != rules.No
	})
}

// UnseenConfigMaps is empty unless a Secret lets keys into ConfigMaps, and the view has no ConfigMaps.
func (v *View) UnseenConfigMaps(secret object.Ref) []Unchecked {
	source, _ := v.Hub.Object(secret)
	listsKeys := source != nil && annotation.ConfigMapKeys.In(source.Annotations) != ""
	if !listsKeys || v.Hub.Scope().Mirrors(object.KindConfigMap) {
		return nil
	}
	return []Unchecked{{
		Cause: "did not look at configmaps, which may hold keys of " + secret.String(),
		Fix:   "give --kinds=secrets,configmaps, with the right to list both",
	}}
}

// UnseenClusters lists the other clusters that the sources name, and that the view lacks.
// A source that has stopped pushing may still have mirrors there. A nil one is passed over.
func (v *View) UnseenClusters(sources []*plan.Object) (unseen []Unchecked) {
	named := sets.New[string]()
	for _, source := range sources {
		if source != nil {
			named.Insert(source.Rules.Source.Clusters()...)
		}
	}
	if v.Contexts() == nil && named.Len() > 0 {
		return []Unchecked{noKubeconfigFor(sets.List(named)...)}
	}
	for _, name := range sets.List(named) {
		if cluster := v.UnseenCluster(name); cluster != (Unchecked{}) {
			unseen = append(unseen, cluster)
		}
	}
	return unseen
}

// UnseenCluster says why the view lacks another cluster. It is zero for a cluster that has been listed.
func (v *View) UnseenCluster(name string) Unchecked {
	if v.Contexts() == nil {
		return noKubeconfigFor(name)
	}
	if why := v.Unreached()[name]; why != "" {
		return Unchecked{Cause: why, Fix: "check its context in --clusters-kubeconfig"}
	}
	unusable := v.Problem(name)
	return Unchecked{Cause: unusable.Cause, Fix: unusable.Fix}
}

func noKubeconfigFor(clusters ...string) Unchecked {
	return Unchecked{
		Cause: "did not look at other clusters (" + strings.Join(clusters, ", ") + ")",
		Fix:   "give --clusters-kubeconfig for that",
	}
}

// UnseenInputs lists what the view lacks of the things that decide a mirror's state, beside the copies themselves.
func (v *View) UnseenInputs(ctx context.Context, filter Filter) (unseen []Unchecked) {
	for _, cluster := range v.All() {
		// The server refuses before it looks whether there is such a resource.
		denied := cluster.CertificatesDenied()
		if denied != nil && filter.Object.Kind != object.KindConfigMap && cluster.MayServe(ctx, certmanager.APIVersion) {
			unseen = append(unseen, Failed(denied, "a Certificate may claim a mirror's name, or be about to make a source"))
		}
		if unlisted := strings.Join(cluster.UnlistedUsers(), ", "); unlisted != "" {
			unseen = append(unseen, Unchecked{
				Cause: "no right to list " + unlisted + ", so a mirror that seems due for deletion may be in use, and stay",
				Fix:   `grant the verb "list" on ` + unlisted,
			})
		}
	}
	if v.eventsUnlisted != nil {
		unseen = append(unseen, Failed(v.eventsUnlisted, "a write that the API server refuses shows only as due"))
	}
	return unseen
}
