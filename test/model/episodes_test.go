package model

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// episodes are for the promises that depend on what a replica knows, and when. Among random
// faults a test cannot tell that, so each round ends with one of these, on replicas that have just been through them.
var episodes = []func(*run){(*run).loseEvent, (*run).holdDeletions, (*run).freezeCache, (*run).darkenCluster}

// begin makes a source whose mirrors go to the first n namespaces, which it puts in order.
func (r *run) begin(episode string, n int, edits ...Edit) (key string) {
	key = fmt.Sprint("default/episode-", r.actions)
	r.note("EPISODE with %s: %s", key, episode)
	for _, s := range []*site{r.hub, r.east} {
		for _, namespace := range namespaces[:n] {
			r.inNamespace(s, namespace, "opt in", func() { s.Reannotate(namespace, "reflection-auto-disabled-") })
		}
	}
	r.hub.Create(key, append(edits, Value("first"), PushedTo(fmt.Sprintf("n-[0-%d]", n-1)))...)
	r.tick()
	r.awaitModel()
	r.faults++
	return key
}

// loseEvent hides a new source from every replica. In a storm, a later change would make up for it.
func (r *run) loseEvent() {
	r.settle()
	for _, p := range r.replicas {
		defer p.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Lose(fmt.Sprint("episode-", r.actions)))()
	}
	r.begin("its first event is lost", 2)
}

func (r *run) holdDeletions() {
	source := r.begin("a mass deletion is held", manyMirrors)
	r.settle()
	narrowed := time.Now()
	r.hub.Change(source, Value("second"), PushedTo("nowhere"))
	r.awaitModel()
	r.hub.catchUp()
	for _, namespace := range namespaces[:manyMirrors] {
		versions := r.hub.past.of(ref{"secrets", fmt.Sprint(namespace, "/episode-", r.actions)})
		require.GreaterOrEqual(r.t, versions[len(versions)-1].seen.Sub(narrowed), holdTime,
			"the deletion in %s was not held", namespace)
	}
}

func (r *run) freezeCache() {
	source := r.begin("the second server's cache is frozen", 2)
	r.settle()
	catchesUp, err := r.hub.Cluster.CacheCatchesUp()
	r.hub.Must(err)
	thaw := r.freeze()
	if !catchesUp {
		r.hub.Change(source, Value("second")) // Here only a source that the watch stays behind gives the server away.
	}
	r.replicas[1].AwaitUnready("secrets watcher")
	r.hub.Change(source, Value("third"))
	r.awaitModel()
	thaw()
	r.replicas[1].AwaitReady()
}

// darkenCluster leaves the replicas blind to the other cluster, though a deletion would still get through.
func (r *run) darkenCluster() {
	source := r.begin("the other cluster is dark", 2, InClusters(r.east.name))
	r.settle()
	var ends []func()
	for _, p := range r.replicas {
		ends = append(ends,
			p.east.Proxy.Inject(faultproxy.Verb("list", "watch").And(faultproxy.Resource("namespaces")), faultproxy.Hang))
	}
	for _, p := range r.replicas {
		p.AwaitMetric(0, "reflector_cluster_healthy")
	}
	narrowed := r.hub.Change(source, PushedTo("n-0"))
	r.tick()
	r.hub.AwaitGone("n-1/" + narrowed.Name)
	for _, p := range r.replicas {
		p.AwaitRevision("secrets", narrowed.ResourceVersion)
		p.AwaitRetries()
	}
	require.NotNil(r.t, r.east.Get("n-1/"+narrowed.Name), "a mirror was deleted in a cluster that is dark")
	for _, end := range ends {
		end()
	}
	r.awaitModel()
}
