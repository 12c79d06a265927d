package workloads

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// Found is what uses each of the objects that were asked about.
type Found struct {
	// Of has the workloads in order.
	Of map[object.Ref][]*Workload
	Gaps
}

// PodKinds are the pods, and the kinds that lead from a pod to its workload.
var PodKinds = []object.Kind{usage.KindPod, usage.KindReplicaSet, usage.KindJob}

// Find lists some of the usage.Kinds wherever one of the objects is. A list that fails is among the Gaps.
func Find(ctx context.Context, view *survey.View, objects []object.Ref, kinds []object.Kind) (*Found, error) {
	c := &collector{wanted: sets.New(objects...), owners: owners{}}
	gaps, err := List(ctx, view, objects, kinds, c.visit)
	return &Found{Of: c.group(), Gaps: gaps}, err
}

// collector keeps the little that matters of each user, as the lists go by.
type collector struct {
	wanted sets.Set[object.Ref]

	mu        sync.Mutex
	owners    owners
	sightings []sighting
}

// sighting is one user of one object.
type sighting struct {
	used object.Ref
	// deployment stands in for the parent's workload, if the ReplicaSets could not be listed.
	parent, deployment identity
	via                []usage.Via
	// pod is nil for any other user.
	pod *Pod
}

func (c *collector) visit(cluster string, u *usage.User) {
	uses := map[object.Ref][]usage.Use{}
	for _, use := range u.Uses {
		use.Object.Cluster = cluster
		if c.wanted.Has(use.Object) {
			uses[use.Object] = append(uses[use.Object], use)
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	parent := parentOf(cluster, u)
	if u.Ref.Kind == usage.KindReplicaSet || u.Ref.Kind == usage.KindJob {
		c.owners[identityOf(cluster, u)] = parent
	}
	for used, ofObject := range uses {
		s := sighting{used: used, parent: parent, deployment: deploymentOf(cluster, u)}
		for _, use := range ofObject {
			s.via = append(s.via, use.Via)
		}
		if u.Pod != nil {
			s.pod = newPod(u.Pod, ofObject)
		}
		c.sightings = append(c.sightings, s)
	}
}

// group allows for a user that has been seen twice, as a list may have been begun again.
func (c *collector) group() map[object.Ref][]*Workload {
	byObject := map[object.Ref]map[identity]*Workload{}
	for _, s := range c.sightings {
		id := cmp.Or(c.owners[s.parent], s.deployment, s.parent)
		if byObject[s.used] == nil {
			byObject[s.used] = map[identity]*Workload{}
		}
		w := cmp.Or(byObject[s.used][id], &Workload{Ref: id.ref, apiVersion: id.apiVersion})
		byObject[s.used][id] = w
		w.Via = sets.List(sets.New(w.Via...).Insert(s.via...))
		if s.pod != nil {
			w.Pods = append(w.Pods, *s.pod)
		}
	}

	grouped := map[object.Ref][]*Workload{}
	for used, workloads := range byObject {
		grouped[used] = slices.SortedFunc(maps.Values(workloads), compareWorkloads)
		for _, w := range workloads {
			slices.SortStableFunc(w.Pods, func(a, b Pod) int { return cmp.Compare(a.Name, b.Name) })
			w.Pods = slices.CompactFunc(w.Pods, func(a, b Pod) bool { return a.Name == b.Name })
		}
	}
	return grouped
}
