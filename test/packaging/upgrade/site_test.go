//go:build chart

package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// site is a cluster with the specimens of an earlier release.
type site struct {
	*Rig
	t         *testing.T
	old       release
	specimens []specimen
	// edge is the other cluster. It is nil if the release knows of none.
	edge *Rig
	// round is what $ stands for in the sources now.
	round string
}

// pod is a controller on a site.
type pod struct {
	*Controller
	release release
	edge    *Link
}

// newSite makes the sources and the stubs. No controller runs yet.
func newSite(t *testing.T, old release) *site {
	t.Helper()
	s := &site{Rig: lease(t), t: t, old: old, specimens: specimensOf(old), round: "first"}
	if old.has("0.2.0") {
		s.edge = lease(t)
	}
	for name, edits := range labelledNamespaces {
		s.Namespace(name, edits...)
	}
	s.CreateServiceAccount("app/builder", "theirs")
	for _, sp := range s.specimens {
		s.As(sp.kind).Create(sp.source, append(slices.Clip(sp.edits), WithData(s.inRound(sp.data)))...)
	}
	s.eachMirror(func(r *Rig, m mirror) {
		if m.stub != nil {
			r.Create(m.key, m.stub...)
		}
	})
	return s
}

func (s *site) inRound(data Data) Data {
	filled := Data{}
	for key, value := range data {
		filled[key] = strings.ReplaceAll(value, "$", s.round)
	}
	return filled
}

// eachMirror gives each mirror with a rig for its cluster and kind.
func (s *site) eachMirror(do func(*Rig, mirror)) {
	for _, sp := range s.specimens {
		for _, m := range sp.mirrors {
			r := s.Rig
			if m.remote {
				r = s.edge
			}
			do(r.As(cmp.Or(m.kind, sp.kind)), m)
		}
	}
}

// start runs a release's controller with what the specimens need. Unless a flag says otherwise, it has no grace.
func (s *site) start(rel release, flags ...string) pod {
	s.t.Helper()
	p := pod{release: rel}
	if s.edge != nil {
		p.edge = s.edge.Link()
		clusters := filepath.Join(s.t.TempDir(), "clusters")
		s.WriteClusters(clusters, map[string]*Link{"edge": p.edge})
		flags = append(flags,
			"--clusters-kubeconfig="+clusters,
			"--cluster-name=hub",
			"--source-namespaces=vault,ops,default",
			"--attach-pull-secrets",
			"--sources-file="+writeFile(s.t, "sources.yaml", declaredSources),
		)
	}
	p.Controller = rel.on(s.Rig).Start(flags...)
	return p
}

func writeFile(t *testing.T, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// startOld has the earlier release make every mirror.
func (s *site) startOld(flags ...string) pod {
	s.t.Helper()
	p := s.start(s.old, flags...)
	s.eachMirror(func(r *Rig, m mirror) {
		if m.own != "" {
			r.AwaitThat(m.key, func(o *Object) bool { return len(o.Data) > 0 })
			r.Change(m.key, Annotate("reflection-own-keys", m.own), setKey(m.own, m.data[m.own]))
		}
	})
	s.awaitMirrors()
	s.settle(p)
	return p
}

// rotate gives every source new values, and waits until the mirrors have those.
func (s *site) rotate(round string) {
	s.t.Helper()
	s.round = round
	for _, sp := range s.specimens {
		s.As(sp.kind).Change(sp.source, WithData(s.inRound(sp.data)))
	}
	s.awaitMirrors()
}

func (s *site) awaitMirrors() {
	s.t.Helper()
	s.eachMirror(func(r *Rig, m mirror) {
		have := r.AwaitData(m.key, s.inRound(m.data))
		assert.Equal(s.t, m.labels, have.Labels, m.key)
		assert.NotContains(s.t, have.Annotations, "private", m.key)
	})
	if s.old.has("0.2.0") {
		s.AwaitPullSecrets("app/builder", "theirs", "registry")
	}
}

// assertNoStrayMirror fails if there is any object but the specimens.
func (s *site) assertNoStrayMirror() {
	s.t.Helper()
	want := len(s.specimens)
	s.eachMirror(func(*Rig, mirror) { want++ })
	objects := s.versions()
	delete(objects, builder)
	assert.Len(s.t, objects, want)
}

// deleteSources checks which mirrors go with their sources.
func (s *site) deleteSources(writer pod) {
	s.t.Helper()
	for _, sp := range s.specimens {
		s.As(sp.kind).Delete(sp.source)
	}
	s.eachMirror(func(r *Rig, m mirror) {
		if m.stub == nil && !m.outlives {
			r.AwaitGone(m.key)
		}
	})
	s.AwaitPullSecrets("app/builder", "theirs")
	s.settleHub(writer)
	s.eachMirror(func(r *Rig, m mirror) {
		if m.stub != nil || m.outlives {
			r.AwaitData(m.key, s.inRound(m.data))
		}
	})
}

// settle waits until the pod, which must be a writer, has dealt with all earlier changes in every cluster.
func (s *site) settle(p pod) {
	s.t.Helper()
	if s.edge != nil {
		p.AwaitMetric(1, "reflector_cluster_healthy")
		p.AwaitMetric(float64(len(Kinds)), "reflector_remote_mirrors", "state=synced")
	}
	s.settleHub(p)
}

// settleHub is Settle for both kinds.
func (s *site) settleHub(p pod) {
	s.t.Helper()
	configMaps := s.As(ConfigMap)
	configMaps.Create("default/canary-source", Value("here"), Allowed)
	configMaps.Create("default/canary-mirror", Reflects("default/canary-source"))
	configMaps.Await("default/canary-mirror", "here")
	configMaps.Delete("default/canary-mirror")
	configMaps.Delete("default/canary-source")
	if p.release == today {
		p.Settle()
	} else {
		// An earlier release warns about each of today's marks, and Settle would wait while those Events trickle out.
		p.CatchUp()
	}
}

const builder = "ServiceAccount app/builder"

// versions has the resourceVersion of each object that a controller might write.
func (s *site) versions() map[string]string {
	account, err := s.Client.CoreV1().ServiceAccounts("app").Get(s.Ctx(), "builder", metav1.GetOptions{})
	s.Must(err)
	versions := map[string]string{builder: account.ResourceVersion}
	clusters := map[string]*Rig{"hub": s.Rig, "edge": s.edge}
	maps.DeleteFunc(clusters, func(_ string, r *Rig) bool { return r == nil })
	for name, r := range clusters {
		for _, kind := range Kinds {
			for _, o := range r.As(kind).List() {
				versions[fmt.Sprintf("%s %s@%s", kind, o.Key(), name)] = o.ResourceVersion
			}
		}
	}
	return versions
}

// writes lists the pod's attempts to write, as "verb namespace". An attempt that changes nothing counts too.
func (p pod) writes() []string {
	writes := p.Writes()
	for _, request := range p.Proxy.Requests(faultproxy.Verb("patch").And(faultproxy.Resource("serviceaccounts"))) {
		writes = append(writes, "patch "+request.Namespace)
	}
	if p.edge != nil {
		writes = append(writes, p.edge.Writes()...)
	}
	return writes
}
