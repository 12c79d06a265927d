package clusters

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/watch"
)

// reloadInterval is the time between looks at the file.
const reloadInterval = time.Second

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
	// pins has the cluster to which each context has led. A pin outlasts a change of credentials.
	pins map[string]pin
}

// member is one context. Its Remote is under the Set's lock.
type member struct {
	store.Remote
	name     string
	settings contextSettings
	log      *slog.Logger
	cluster  *kube.Cluster
	// answered is closed once the first attempt to identify the cluster has ended. found is what the last attempt found, or empty.
	answered chan struct{}
	found    types.UID
	// opened is the store, which becomes the Remote's once the cluster has been identified.
	opened *store.Store
	// stop is nil until the member runs.
	stop context.CancelFunc
}

// Open reads the file. It sends no request.
func Open(config Config) (*Set, error) {
	s := &Set{config: config, members: map[string]*member{}, pins: map[string]pin{}}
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
	maps.DeleteFunc(s.pins, func(name string, p pin) bool {
		return file.Contexts[name] == nil || settingsOf(file, name).server != p.server
	})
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
	m := &member{name: name, settings: settingsOf(file, name), log: settings.Log.With("cluster", name), answered: make(chan struct{})}
	settings.Log, settings.Monitor, settings.Metrics = m.log, health.NewMonitor(settings.Monitor.StaleAfter(), m.log), watch.NewMetrics(prometheus.NewRegistry())
	if m.cluster, m.Refusal = s.config.Cluster.Remote(file, name); m.Refusal == nil {
		m.cluster.Pin(s.pins[name].id)
		m.opened, m.Refusal = s.config.Store.OpenRemote(name, m.cluster, settings)
	}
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
		s.noteMisrouted()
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
