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

// This file follows --clusters-kubeconfig, and keeps a member for each of its contexts.

// reloadInterval is the time between looks at the file.
const reloadInterval = time.Second

// member is one context. Its Context is under the Set's lock.
type member struct {
	Context
	name     string
	settings contextSettings
	log      *slog.Logger
	server   *kube.Cluster
	// answered is closed once the first attempt to identify the cluster has ended.
	answered chan struct{}
	// found is the ID that the last attempt found, or empty.
	found types.UID
	// opened becomes the Context's Cluster once it has been identified. It is nil for a context that cannot be opened.
	opened *Cluster
	// stop is nil until the member runs.
	stop context.CancelFunc
}

// reload replaces each context that has changed, and leaves the others running. A broken file changes no context.
func (s *Set) reload() error {
	changed := s.file.read()
	s.mu.Lock()
	defer s.mu.Unlock()
	news := s.Contexts() == nil || fmt.Sprint(s.file.err) != fmt.Sprint(s.FileError())
	s.brokenFile.Store(new(s.file.err))
	if s.file.err == nil {
		dropped := changed && s.dropChanged(s.file.parsed)
		added := s.addNew(s.file.parsed)
		news = news || dropped || added
	}
	if news {
		s.publish()
		s.recheckSources()
	}
	return s.file.err
}

// FileError says what is wrong with --clusters-kubeconfig as it is now, or is nil.
func (s *Set) FileError() error {
	if err := s.brokenFile.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Set) dropChanged(file *clientcmdapi.Config) (dropped bool) {
	for name, m := range s.members {
		if file.Contexts[name] != nil && settingsOf(file, name) == m.settings {
			continue
		}
		m.log.Info("its context has changed or gone, so leaving the cluster")
		delete(s.members, name)
		if m.stop != nil {
			m.stop()
		}
		dropped = true
	}
	maps.DeleteFunc(s.pins, func(name string, p pin) bool {
		return file.Contexts[name] == nil || settingsOf(file, name).server != p.server
	})
	return dropped
}

func (s *Set) addNew(file *clientcmdapi.Config) (added bool) {
	for name := range file.Contexts {
		old := s.members[name]
		if old != nil && old.opened != nil {
			continue
		}
		// A context that could not be opened is tried again, as a file that it names may have come.
		m := s.newMember(file, name)
		if old != nil && m.Refusal != nil {
			continue
		}
		if m.Refusal != nil {
			m.log.Error("refusing the context", "error", m.Refusal)
		}
		s.members[name] = m
		added = true
	}
	return added
}

func (s *Set) newMember(file *clientcmdapi.Config, name string) *member {
	c := s.config.Store
	m := &member{
		name:     name,
		settings: settingsOf(file, name),
		log:      c.Watch.Log.With("cluster", name),
		answered: make(chan struct{}),
	}
	m.Refusal = missingPart(file, name)
	if m.Refusal == nil {
		m.server, m.Refusal = s.config.Hub.Remote(file, name)
	}
	if m.Refusal != nil {
		return m
	}
	m.server.Pin(s.pins[name].id)

	c.Name = name
	c.Scope.AttachPullSecrets = false
	c.OnAnnotations = nil
	c.Watch.Log = m.log
	c.Watch.Monitor = health.NewMonitor(c.Watch.Monitor.StaleAfter(), m.log)
	c.Watch.Metrics = watch.NewMetrics(prometheus.NewRegistry())
	opened, err := store.Open(m.server, c)
	if err != nil {
		m.Refusal = err
		return m
	}
	m.opened = &Cluster{Store: opened, set: s}
	return m
}

// publish must be called under the lock.
func (s *Set) publish() {
	contexts := map[string]Context{}
	for name, m := range s.members {
		contexts[name] = m.Context
	}
	s.setContexts(contexts)
}

// recheckSources follows a change of the contexts, which may make a name in reflection-clusters right or wrong.
func (s *Set) recheckSources() {
	for _, cluster := range s.All() {
		for _, kind := range cluster.Kinds() {
			cluster.tellRelisted(kind)
		}
	}
}

// usable lists the members that could be opened.
func (s *Set) usable() []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.members)), func(m *member) bool { return m.opened == nil })
}

// ListOthers fills the caches of each other cluster once, for a command. A cluster that fails stays unreached.
func (s *Set) ListOthers(ctx context.Context) {
	var group sync.WaitGroup
	for _, m := range s.usable() {
		group.Go(func() {
			if !s.identify(ctx, m) {
				return
			}
			if err := m.opened.List(ctx); err != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				m.Cluster = nil
				m.Failure = err
				s.publish()
			}
		})
	}
	group.Wait()
}

// followFile runs each member, and reloads the file, until the context ends.
func (s *Set) followFile(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	var logged string
	for {
		err := s.FileError()
		if err != nil && err.Error() != logged {
			s.config.Store.Watch.Log.Error("keeping the clusters as they were, and deleting nothing there", "error", err)
		}
		logged = fmt.Sprint(err)
		for _, m := range s.usable() {
			if m.stop == nil {
				running, stop := context.WithCancel(ctx)
				m.stop = stop
				group.Go(func() { s.runMember(running, m) })
			}
		}
		if !kube.Sleep(ctx, reloadInterval) {
			return
		}
		s.noteMisrouted()
		_ = s.reload() // The next pass logs the error.
	}
}

func (s *Set) runMember(ctx context.Context, m *member) {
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
