package rig

import (
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/cluster"
)

// Pool lends each test a cluster to itself, and empties it for the next. That
// is much cheaper than starting one.
type Pool struct {
	mu   sync.Mutex
	idle []*cluster.Cluster
}

// take returns an idle cluster, or else starts one.
func (p *Pool) take(t T) *cluster.Cluster {
	t.Helper()
	var c *cluster.Cluster
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		c = p.idle[n-1]
		p.idle = p.idle[:n-1]
	}
	p.mu.Unlock()
	if c == nil {
		var err error
		c, err = cluster.Start()
		require.NoError(t, err)
	}
	return c
}

// UseUp is Lease for a test that leaves its cluster unfit for others.
func (p *Pool) UseUp(t T, binary string) *Rig {
	t.Helper()
	c := p.take(t)
	t.Cleanup(c.Stop)
	return New(t, c, binary)
}

// Lease returns a rig on a cluster that holds only what a new one does.
func (p *Pool) Lease(t T, binary string) *Rig {
	t.Helper()
	c := p.take(t)
	r := New(t, c, binary)
	t.Cleanup(func() {
		reusable := false
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if reusable {
				p.idle = append(p.idle, c)
			} else {
				c.Stop()
			}
		}()
		if !t.Failed() {
			r.Empty()
			reusable = true
		}
	})
	return r
}

// Close stops the clusters.
func (p *Pool) Close() {
	for _, c := range p.idle {
		c.Stop()
	}
}

var builtInNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// Empty removes what a test may have made.
func (r *Rig) Empty() {
	core := r.Client.CoreV1()
	all := metav1.ListOptions{}
	for _, kind := range Kinds {
		objects := r.As(kind).List()
		Each(r, len(objects), func(i int) { r.As(kind).Purge(objects[i].Key()) })
	}
	events, err := core.Events("").List(r.Ctx(), all)
	r.Must(err)
	for _, event := range events.Items {
		r.Must(core.Events(event.Namespace).Delete(r.Ctx(), event.Name, metav1.DeleteOptions{}))
	}
	r.Must(r.Client.CoordinationV1().Leases("default").DeleteCollection(r.Ctx(), metav1.DeleteOptions{}, all))

	namespaces, err := core.Namespaces().List(r.Ctx(), all)
	r.Must(err)
	made := slices.DeleteFunc(namespaces.Items, func(ns corev1.Namespace) bool {
		return slices.Contains(builtInNamespaces, ns.Name)
	})
	Each(r, len(made), func(i int) {
		r.Must(core.ServiceAccounts(made[i].Name).DeleteCollection(r.Ctx(), metav1.DeleteOptions{}, all))
		r.RemoveNamespace(made[i].Name)
	})
}

// Each calls do for 0 to n-1, 32 at a time.
func Each(r *Rig, n int, do func(i int)) {
	r.T.Helper()
	var group sync.WaitGroup
	slots := make(chan struct{}, 32)
	for i := 0; i < n && !r.T.Failed(); i++ {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			do(i)
		})
	}
	group.Wait()
	if r.T.Failed() {
		r.T.FailNow()
	}
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
