package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// In each of these, the Stage is a hub, and the fault strikes the cluster "edge" or the file that names it.
var otherClusterScenarios = []Scenario{
	{Name: "another cluster takes 6 s for each request", Varies: true, Play: slowCluster},
	{Name: "another cluster is restored to a lower revision", Varies: true, Play: restoredCluster(false)},
	{Name: "another cluster is restored, and has passed its old revision", Varies: true, Play: restoredCluster(true)},
	{Name: "the clusters file is emptied, or cut short", Varies: true, Play: damagedFile},
	{Name: "--once, with one dark cluster", Varies: true, Play: onceWithDarkCluster},
}

// edge is another cluster, with the namespace app.
type edge struct {
	*Rig
	link *Link
	// file is the hub's --clusters-kubeconfig, and flags are all that the hub needs.
	file  string
	flags []string
}

func (s *Stage) newEdge() edge {
	e := edge{Rig: s.NewCluster(), file: filepath.Join(s.T.TempDir(), "clusters")}
	e.Patience = s.Patience
	e.Role = RemoteRole()
	e.Namespace("app")
	e.link = e.Link()
	e.flags = HubFlags("hub", e.file)
	s.WriteClusters(e.file, map[string]*Link{"edge": e.link})
	return e
}

// slowCluster keeps the default timers, as no request may take longer than two thirds of --stale-after.
func slowCluster(s *Stage) {
	e := s.newEdge()
	e.Patience = max(e.Patience, 2*time.Minute)
	e.link.Proxy.Inject(faultproxy.Everything, faultproxy.Delay(6*time.Second))
	s.Create("vault/site", Value("0"), PushedTo("app"), InClusters("edge"))
	from := time.Now()
	c := s.Start(e.flags...)
	e.Await("app/site", "0")
	s.took("served after the start", time.Since(from), 70*time.Second)

	from = s.strikeTime()
	s.change()
	e.Await("app/site", "1")
	s.took("a change arrives", time.Since(from), 30*time.Second)
	c.AwaitMetric(1, "reflector_cluster_healthy")
}

// restoredCluster changes nothing in the hub after the restore, so only the restore itself can start the repair.
func restoredCluster(passes bool) func(*Stage) {
	return func(s *Stage) {
		e := s.newEdge()
		// With this many mirrors, the spot checks would take minutes.
		tenants := Numbered("t", 60)
		e.Namespaces(tenants...)
		s.Create("vault/site", Value("0"), PushedTo("t-.*"), InClusters("edge"))
		require.Zero(s.T, s.Link().Run(append(e.flags, "--once")...).Status)
		s.Must(e.Cluster.Backup())
		c := s.Start(e.flags...)
		for range 3 {
			s.change()
			e.AwaitCopies("site", fmt.Sprint(s.changes), tenants...)
		}
		c.AwaitMetric(60, "reflector_remote_mirrors", "state=synced")
		revision := func(o *Object) int {
			n, _ := strconv.Atoi(o.ResourceVersion)
			return n
		}
		ticks := e.As(ConfigMap)
		before := revision(ticks.Create("app/tick"))

		s.strikeTime()
		release := make(chan struct{})
		e.link.Proxy.Inject(faultproxy.Everything, faultproxy.Hold(release))
		s.Must(e.Cluster.Restore())
		reached := revision(ticks.Create("app/tick"))
		require.Less(s.T, reached, before)
		for passes && reached < before+100 {
			reached = revision(ticks.Change("app/tick", Value(fmt.Sprint(reached))))
		}
		close(release)
		from := time.Now()
		e.AwaitCopies("site", "3", tenants...)
		s.took("healed", time.Since(from), 30*time.Second)
		c.AwaitMetric(1, "reflector_cluster_healthy")
	}
}

func damagedFile(s *Stage) {
	e := s.newEdge()
	whole, err := os.ReadFile(e.file)
	s.Must(err)
	upTo := func(text string) []byte {
		part, _, _ := bytes.Cut(whole, []byte(text))
		return part
	}
	c := s.Start(e.flags...)
	for i, damage := range []struct {
		text  []byte
		cause string
	}{
		{nil, "the file is empty"},
		{upTo("clusters:"), "the file is empty"},
		{upTo("contexts:"), "has clusters but no context"},
		{upTo("users:"), `has no user "edge"`},
	} {
		name := fmt.Sprint("site-", i)
		s.Create("vault/"+name, Value("one"), PushedTo("app"), InClusters("edge"))
		mirror := e.Await("app/"+name, "one")
		c.AwaitMetric(1, "reflector_cluster_healthy")

		from := time.Now()
		s.Must(os.WriteFile(e.file, damage.text, 0o600))
		c.AwaitMetric(0, "reflector_cluster_healthy")
		s.AwaitWarning("vault/"+name, "ClusterUnavailable", damage.cause)
		s.took(fmt.Sprintf("cut after %d bytes: unhealthy, and warned of", len(damage.text)), time.Since(from), 5*time.Second)
		assert.Len(s.T, c.Metrics()["reflector_cluster_healthy"].GetMetric(), 1, "an alert needs the series")
		c.AwaitLine("level=ERROR", "--clusters-kubeconfig")

		s.Delete("vault/" + name)
		c.SettleIn("vault")
		e.Untouched(mirror)
		s.Must(os.WriteFile(e.file, whole, 0o600))
		e.AwaitGone(mirror.Key())
	}
}

// onceWithDarkCluster slows the writes to edge, so that they outlast the patience for the dark cluster.
func onceWithDarkCluster(s *Stage) {
	e := s.newEdge()
	dark := e.Link()
	dark.Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	s.WriteClusters(e.file, map[string]*Link{"edge": e.link, "dark": dark})
	tenants := Numbered("t", 20)
	e.Namespaces(tenants...)
	e.link.Proxy.Inject(faultproxy.Writes, faultproxy.Delay(s.scaled(2*time.Second)))
	s.Create("vault/site", Value("0"), PushedTo("t-.*"), InClusters("edge,dark"))

	from := time.Now()
	result := s.Link().Run(s.flags(append(e.flags, "--once", "--concurrency=1")...)...)
	s.took("exits, after 40 s of writes", time.Since(from), time.Minute)
	assert.Len(s.T, e.Named("site"), len(tenants))
	assert.Equal(s.T, 1, result.Status)
	lines := bytes.Split(bytes.TrimSpace([]byte(result.Stderr)), []byte("\n"))
	assert.Contains(s.T, string(lines[len(lines)-1]), "the cluster dark")
	assert.NotContains(s.T, string(lines[len(lines)-1]), "edge")
}
