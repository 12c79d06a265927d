package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// everyCluster lists the hub's store, and those of the other clusters that have been reached.
func everyCluster(hub *store.Store) []*store.Store {
	return append([]*store.Store{hub}, hub.Reached()...)
}

// surveyEverywhere is survey in each cluster.
func surveyEverywhere(ctx context.Context, hub *store.Store, subjects []rules.Ref) (decisions []plan.Decision, err error) {
	for _, s := range everyCluster(hub) {
		more, err := survey(ctx, s, worldOf(s), subjects)
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, more...)
	}
	return decisions, nil
}

// adviseOn returns an advisor for the mirror's cluster and namespace.
func adviseOn(hub *store.Store, mirror rules.Ref) advisor {
	return advisor{hub.For(mirror.Cluster).World(), mirror.Namespace}
}

// NotLookedAt has a line for the clusters that a command has not seen. source, unless it is zero, is the only one of interest.
func NotLookedAt(hub *store.Store, source rules.Ref) (lines []string) {
	unreached := hub.Unreached()
	for _, name := range slices.Sorted(maps.Keys(unreached)) {
		lines = append(lines, "did not look everywhere, as "+unreached[name])
	}
	named := sets.New[string]()
	for _, o := range hub.Sources() {
		if source.IsZero() || o.Ref == source {
			named.Insert(o.Rules.Source.Clusters()...)
		}
	}
	if hub.Remotes() == nil && len(named) > 0 {
		lines = append(lines, rules.Printable("did not look at other clusters ("+strings.Join(sets.List(named), ", ")+"); give --clusters-kubeconfig for that"))
	}
	return lines
}

// unreachedBy says, for each cluster that the source names and that has not been seen, why that is.
func unreachedBy(hub *store.Store, source *plan.Object) map[string]string {
	found := map[string]string{}
	if source == nil || !source.Rules.Pushes() {
		return found
	}
	unreached := hub.Unreached()
	for _, name := range source.Rules.Source.Clusters() {
		if why := cmp.Or(unreached[name], hub.World().ClusterProblem(name).Cause); why != "" {
			found[name] = why
		}
	}
	return found
}

// kubectl is the start of a command for the cluster.
func kubectl(cluster string) string {
	if cluster == "" {
		return "kubectl"
	}
	return "kubectl --context=" + shellQuote(cluster)
}
