package clusters

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/watch"
)

const (
	// reloadInterval is the time between looks at the file.
	reloadInterval = time.Second
	// identifyTimeout is the deadline of the first request to a cluster.
	identifyTimeout = 5 * time.Second
)

// Config says where the file is, and what the clusters have in common with the hub.
type Config struct {
	Path    string
	Cluster *kube.Cluster
	Store   *store.Store
	// Watch is the hub's. Each cluster gets a monitor, metrics and a log of its own.
	Watch watch.Settings
}

// Set is the clusters in the file.
type Set struct {
	config Config

	mu      sync.Mutex
	members map[string]*member
}

// member is one context. Its Remote is under the Set's lock.
type member struct {
	store.Remote
	name, settings string
	log            *slog.Logger
	// opened is the store, which becomes the Remote's once the cluster has been identified.
	opened *store.Store
	// stop is nil until the member runs.
	stop context.CancelFunc
}

// Open reads the file. It sends no request.
func Open(config Config) (*Set, error) {
	s := &Set{config: config, members: map[string]*member{}}
	return s, s.reload()
}

// reload replaces each context that has changed, and leaves the others running.
func (s *Set) reload() error {
	file, err := readFile(s.config.Path)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.config.Store.Remotes() == nil
	for name, m := range s.members {
		if file.Contexts[name] == nil || settingsOf(file, name) != m.settings {
			m.log.Info("its context has changed or gone, so leaving the cluster")
			if delete(s.members, name); m.stop != nil {
				m.stop()
			}
			changed = true
		}
	}
	for name := range file.Contexts {
		// A context that could not be opened is tried again, as a file that it names may have come.
		old := s.members[name]
		if old != nil && old.opened != nil {
			continue
		}
		if m := s.newMember(file, name); old == nil || m.Refusal == nil {
			if s.members[name], changed = m, true; m.Refusal != nil {
				m.log.Error("refusing the context", "error", m.Refusal)
			}
		}
	}
	if changed {
		s.publish()
	}
	return nil
}

func (s *Set) newMember(file *clientcmdapi.Config, name string) *member {
	settings := s.config.Watch
	m := &member{name: name, settings: settingsOf(file, name), log: settings.Log.With("cluster", name)}
	settings.Log, settings.Monitor, settings.Metrics = m.log, health.NewMonitor(settings.Monitor.StaleAfter(), m.log), watch.NewMetrics(prometheus.NewRegistry())
	cluster, err := s.config.Cluster.Remote(file, name)
	if err == nil {
		m.opened, err = s.config.Store.OpenRemote(name, cluster, settings)
	}
	m.Refusal = err
	return m
}

// publish must be called under the lock.
func (s *Set) publish() {
	remotes := map[string]store.Remote{}
	for name, m := range s.members {
		remotes[name] = m.Remote
	}
	s.config.Store.SetRemotes(remotes)
}

// identify finds out which cluster the context leads to, and admits it unless that is the hub or another context's.
// Two contexts for one cluster would each delete the other's mirrors.
func (s *Set) identify(ctx context.Context, m *member) (admitted bool) {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	id, err := identity(ctx, m.opened)
	var hub types.UID
	if err == nil {
		hub, err = identity(ctx, s.config.Store)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	var refusal error
	for _, other := range s.members {
		if err == nil && other != m && other.ID == id {
			refusal = fmt.Errorf("it leads to the same cluster as %s", rules.Quote(other.name))
		}
	}
	if err == nil && id == hub {
		refusal = errors.New("it leads back to the hub")
	}
	before := m.Remote
	if m.Remote = (store.Remote{Refusal: refusal, Failure: err}); err == nil && refusal == nil {
		m.Store, m.ID = m.opened, id
	}
	if fmt.Sprint(before.Refusal, before.Failure) == fmt.Sprint(refusal, err) && m.Store == nil {
		return false
	}
	if refusal != nil {
		m.log.Error("refusing the context", "error", refusal)
	} else if err != nil {
		m.log.Warn("cannot reach the cluster, and will keep trying", "error", err)
	}
	s.publish()
	return m.Store != nil
}

// identity is the UID of kube-system, which lasts as long as its cluster.
func identity(ctx context.Context, s *store.Store) (types.UID, error) {
	namespace, err := s.GetWhole(ctx, rules.Ref{Cluster: s.Name(), Kind: rules.KindNamespace, Name: metav1.NamespaceSystem})
	if err != nil {
		return "", err
	}
	if namespace == nil {
		return "", errors.New("the cluster shows no namespace kube-system, by which to tell it from others")
	}
	return namespace.Meta.UID, nil
}

// usable lists the members that were not refused when they were made.
func (s *Set) usable() []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.members)), func(m *member) bool { return m.opened == nil })
}

// List fills the caches of each cluster once, for a command. One that fails stays unreached.
func (s *Set) List(ctx context.Context) {
	var group sync.WaitGroup
	for _, m := range s.usable() {
		group.Go(func() {
			if !s.identify(ctx, m) {
				return
			}
			if err := m.opened.List(ctx); err != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				m.Store, m.Failure = nil, err
				s.publish()
			}
		})
	}
	group.Wait()
}

// Run follows the file, and keeps each cluster's caches fresh, until the context ends.
func (s *Set) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	for lastFailure := ""; ; {
		for _, m := range s.usable() {
			if m.stop == nil {
				running, stop := context.WithCancel(ctx)
				m.stop = stop
				group.Go(func() { s.run(running, m) })
			}
		}
		if !kube.Sleep(ctx, reloadInterval) {
			return
		}
		err := s.reload()
		if err != nil && err.Error() != lastFailure {
			s.config.Watch.Log.Error("keeping the clusters as they were", "error", err)
		}
		lastFailure = fmt.Sprint(err)
	}
}

func (s *Set) run(ctx context.Context, m *member) {
	defer m.opened.Disconnect()
	for failures := 0; !s.identify(ctx, m); failures++ {
		if !kube.Sleep(ctx, kube.Backoff(failures, nil)) {
			return
		}
	}
	m.log.Info("reached the cluster")
	var group sync.WaitGroup
	group.Go(func() { m.opened.Monitor().Run(ctx) })
	m.opened.Run(ctx)
	group.Wait()
}
