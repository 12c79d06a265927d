package wait

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file looks for the running containers that started before their Secret or ConfigMap last changed.

// podChecker remembers the objects whose pods all have the present value, so that later looks list less.
type podChecker struct {
	view *survey.View
	// cleared has the version at which that was so. A container that starts later gets no older value.
	cleared map[object.Ref]string
	// firstSeen has when each version was first asked about, which its data is no newer than.
	firstSeen map[objectVersion]time.Time
	// next is when the pods may be listed again.
	next time.Time
}

type objectVersion struct {
	ref     object.Ref
	version string
}

// podVerdict is one look at the pods.
type podVerdict struct {
	stale []StaleWorkload
	gaps  workloads.Gaps
}

func (v *podVerdict) isClear() bool { return len(v.stale)+len(v.gaps) == 0 }

// lacksOnlyRights reports whether all that is left is pods which the user may not list.
func (v *podVerdict) lacksOnlyRights() bool {
	return len(v.stale) == 0 && len(v.gaps) > 0 && !v.gaps.MayClose()
}

func newPodChecker(view *survey.View) *podChecker {
	return &podChecker{view: view, cleared: map[object.Ref]string{}, firstSeen: map[objectVersion]time.Time{}}
}

// check takes objects that hold the present value, and have been read.
func (c *podChecker) check(ctx context.Context, objects []*plan.Object) (*podVerdict, error) {
	began := time.Now()
	pending := map[object.Ref]*plan.Object{}
	var refs []object.Ref
	for _, o := range objects {
		if version, cleared := c.cleared[o.Ref]; !cleared || version != o.Version {
			pending[o.Ref] = o
			refs = append(refs, o.Ref)
		}
		id := objectVersion{ref: o.Ref, version: o.Version}
		c.firstSeen[id] = cmp.Or(c.firstSeen[id], began.Truncate(time.Second))
	}
	found, err := workloads.Find(ctx, c.view, object.SortRefs(refs), workloads.PodKinds)
	if err != nil {
		return nil, err
	}
	stale, err := survey.Map(ctx, refs, func(ctx context.Context, ref object.Ref) ([]StaleWorkload, error) {
		return c.staleUsers(ctx, pending[ref], found.Of[ref], objects)
	})
	if err != nil {
		return nil, err
	}

	// Without the other kinds, a workload may be misnamed, but no pod is missed.
	v := &podVerdict{stale: slices.Concat(stale...), gaps: found.Only(usage.KindPod)}
	unlisted := v.gaps.Namespaces()
	for i, ref := range refs {
		if stale[i] == nil && !unlisted.Has(ref.NamespaceRef()) {
			c.cleared[ref] = pending[ref].Version
		}
	}
	// A list of many pods is work for the API server, so the lists take at most half of the time.
	c.next = time.Now().Add(max(listInterval, time.Since(began)))
	return v, nil
}

func (c *podChecker) staleUsers(
	ctx context.Context, o *plan.Object, users []*workloads.Workload, family []*plan.Object,
) ([]StaleWorkload, error) {
	immutable := o.Body != nil && o.Body.Immutable
	// Every container is suspect until the age of the data is known.
	if staleAmong(users, o.Ref, plan.DataAge{Latest: farFuture}, immutable) == nil {
		return nil, nil
	}
	age, err := c.dataAge(ctx, o, family)
	stale := staleAmong(users, o.Ref, age, immutable)
	for i := range stale {
		stale[i].Fix = stale[i].RestartFix(c.view.HubFlags)
	}
	return stale, err
}

var farFuture = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// dataAge always has a Latest.
func (c *podChecker) dataAge(ctx context.Context, o *plan.Object, family []*plan.Object) (plan.DataAge, error) {
	age, err := c.view.Named(o.Ref.Cluster).DataAge(ctx, o.Ref)
	if err != nil {
		return age, err
	}
	age.Latest = cmp.Or(age.Latest, c.firstSeen[objectVersion{ref: o.Ref, version: o.Version}])
	witness := oldestFullCopy(o, family)
	if witness == nil {
		return age, nil
	}
	copied, err := c.view.Named(witness.Ref.Cluster).DataAge(ctx, witness.Ref)
	return sourceAge(age, copied, witness.CreatedAt), err
}
