package survey

import (
	"sync"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// World is what the planner may know of a cluster, for a subcommand.
func World(cluster *clusters.Cluster) plan.World {
	w := WithMassHolds(cluster.World())
	w.Memory = &withRollouts{Memory: w.Memory, cluster: cluster, bySource: map[object.Ref]*plan.Rollout{}}
	return w
}

// WithMassHolds gives a World the Memory of a controller that has just counted the mirrors that are due to go.
func WithMassHolds(w plan.World) plan.World {
	w.Memory = &massHolds{world: w, many: map[object.Ref]bool{}}
	return w
}

// massHolds counts the mirrors of each source, and those in each namespace, once.
type massHolds struct {
	plan.NoMemory
	world plan.World

	mu   sync.Mutex
	many map[object.Ref]bool
}

func (m *massHolds) IsOneOfMany(source, mirror object.Ref) (many, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, counted := m.many[source]; !counted {
		m.many[source] = plan.ManyAreDue(m.world, m.world.Target.MirrorsOf(source))
	}
	namespace := mirror.NamespaceRef()
	if _, counted := m.many[namespace]; !counted {
		m.many[namespace] = plan.ManyAreDue(m.world, m.world.Target.MirrorsIn(mirror.Namespace))
	}
	return m.many[source] || m.many[namespace], true
}
