package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

// remembering is a cluster that keeps what it has learnt of its chains, as a store does.
type remembering struct {
	plan.Cluster
	chains plan.Chains
}

func (r *remembering) Chains() *plan.Chains { return &r.chains }

func TestRememberedChainsAgreeWithAWalk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const n = 7
		objects := []*plan.Object{Secret("vault/link-0", "x", Allowed)}
		for i := 1; i < n; i++ {
			source := fmt.Sprint("vault/link-", rapid.IntRange(0, n).Draw(t, "source"))
			objects = append(objects, Secret(fmt.Sprint("vault/link-", i), "", Allowed, Notes{annotation.Reflects: source}))
		}
		w := NewCluster(objects...).World()
		w.Source = &remembering{Cluster: w.Source}
		for _, o := range rapid.Permutation(objects).Draw(t, "order") {
			upstream := plan.Upstream(w, o.Ref)
			require.Equal(t, len(upstream), plan.Depth(w, o.Ref))
			require.Equal(t, slices.Contains(upstream, o.Ref), plan.Decide(w, o.Ref).Reason == plan.InCycle)
		}
	})
}
