package survey

import (
	"sync"
	"time"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// World is what the planner may know of a cluster, for a subcommand.
// It leaves out the default --delete-grace, which is over before anyone has read about it.
func World(cluster *clusters.Cluster) plan.World {
	w := cluster.World()
	if w.Scope.DeleteGrace <= config.DefaultDeleteGrace {
		w.Scope.DeleteGrace = 0
	}
	return WithMassHolds(w)
}

// WithMassHolds gives a World the Memory of a controller that has just found each mass deletion in it.
func WithMassHolds(w plan.World) plan.World {
	w.Memory = &massHolds{world: w, held: map[object.Ref]bool{}}
	return w
}

// massHolds counts each source's mirrors once. A subcommand cannot know the controller's own deadlines.
type massHolds struct {
	plan.NoMemory
	world plan.World

	mu   sync.Mutex
	held map[object.Ref]bool
}

func (m *massHolds) MassDeletionDeadline(source, _ object.Ref) (deadline time.Time, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, counted := m.held[source]; !counted {
		m.held[source] = plan.MassDeletion(m.world, source) != nil
	}
	if m.held[source] {
		deadline = m.world.Now.Add(m.world.Scope.MassDeleteGrace)
	}
	return deadline, true
}
