//go:build chart

package model

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// episodes are for the promises that depend on what a replica knows, and when. Among random
// faults a test cannot tell that, so each round ends with one of these, on replicas that have just been through them.
var episodes = []func(*run){(*run).loseEvent, (*run).silenceWatch, (*run).freezeCache, (*run).darkenCluster}

// begin makes a source whose mirrors go to the first two namespaces, which it puts in order.
func (r *run) begin(episode string, edits ...Edit) (key string) {
	key = fmt.Sprint("default/episode-", r.actions)
	r.faultLog = append(r.faultLog, entry{time.Now(), "EPISODE: " + episode})
	for _, s := range r.sites() {
		for _, namespace := range namespaces[:2] {
			r.inNamespace(s, namespace, func() { s.Reannotate(namespace, "reflection-auto-disabled-") })
		}
	}
	r.hub.Create(key, append(edits, Value(r.token("one")), PushedTo("n-[01]"))...)
	r.awaitModel(everything)
	r.faults++
	return key
}

// loseEvent hides a new source from every replica. In a storm, a later change would make up for it.
func (r *run) loseEvent() {
	r.settle()
	// Only a quiet watch is repeated, and the present ones have seen the round's objects go.
	next := faultproxy.Watches("secrets").And(faultproxy.Since(time.Now()))
	for _, p := range r.replicas {
		r.hub.Until("the next watch has begun", func() bool { return p.Proxy.Count(next) > 0 })
		defer p.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Lose(fmt.Sprint("episode-", r.actions)))()
	}
	r.begin("its first event is lost")
}

// silenceWatch lasts until the replica says that it is behind.
func (r *run) silenceWatch() {
	source := r.begin("every watch of one replica's is silent")
	p := r.replicas[0]
	defer p.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Silence)()
	r.hub.Change(source, Value(r.token("two")))
	r.awaitUnready(p)
}

func (r *run) awaitUnready(p *replica) {
	r.hub.Until("the replica is unready", func() bool {
		r.probeReadiness()
		status, body := p.Get("/readyz")
		return status != http.StatusOK && strings.Contains(body, "secrets watcher")
	})
}

func (r *run) freezeCache() {
	source := r.begin("the second server's cache is frozen")
	r.settle()
	thaw := r.freeze()
	r.hub.Change(source, Value(r.token("two")))
	r.awaitUnready(r.replicas[1])
	r.hub.Change(source, Value(r.token("new")))
	r.awaitModel(everything)
	thaw()
	r.replicas[1].AwaitReady()
}

// darkenCluster leaves the replicas blind to the other cluster, though a deletion would still get through.
func (r *run) darkenCluster() {
	source := r.begin("the other cluster is dark", InClusters(r.east.name))
	r.settle()
	var ends []func()
	for _, p := range r.replicas {
		ends = append(ends,
			p.east.Proxy.Inject(faultproxy.Verb("list", "watch").And(faultproxy.Resource("namespaces")), faultproxy.Hang))
	}
	for _, p := range r.replicas {
		p.AwaitMetric(0, "reflector_cluster_healthy", "cluster="+r.east.name)
	}
	narrowed := r.hub.Change(source, PushedTo("n-0"))
	r.hub.AwaitGone("n-1/" + narrowed.Name)
	for _, p := range r.replicas {
		p.AwaitRevision("secrets", narrowed.ResourceVersion)
		p.AwaitWrites()
	}
	require.NotNil(r.t, r.east.Get("n-1/"+narrowed.Name), "a mirror was deleted in a cluster that is dark")
	for _, end := range ends {
		end()
	}
	r.awaitModel(everything)
}
