package isolation

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// In each of these, a careless design would cost the square of the size.
var growthScenarios = []Scenario{
	{Name: "a chain", Play: longChain},
	{Name: "a resync of many watched namespaces", Play: watchedResync},
	{Name: "plan -f", Play: planManyFiles},
	{Name: "sources are deleted beside many Certificates", Dedicated: true, Play: deletionsBesideCertificates},
}

func longChain(s *Stage) {
	const changes = 5
	n := max(12, s.size(200))
	links := Numbered("vault/link", n+1)
	s.Create(links[0], Value("0"), Allowed)
	Each(s.Rig, n, func(i int) { s.Create(links[i+1], Allowed, Reflects(links[i])) })
	last := links[n]
	c := s.direct().Start()
	s.Await(last, "0")
	c.Settle()

	cpu := cpuSeconds(c)
	turnsBefore := turns(c)
	writesBefore := writes(c)
	for change := range changes {
		s.Change(links[0], Value(fmt.Sprint(change+1)))
		s.Await(last, fmt.Sprint(change+1))
		c.AwaitIdle()
	}
	s.linear("CPU for each link of a change", 1000*(cpuSeconds(c)-cpu)/changes, n, 10, "ms")
	s.counted("for each link of a change", float64(turns(c)-turnsBefore)/float64(changes*n), 10, "turns")
	assert.Equal(s.T, changes*n, writes(c)-writesBefore, "each link is written once")
}

func watchedResync(s *Stage) {
	tenants := Numbered("t", max(10, s.size(200)))
	s.Namespaces(tenants...)
	s.Create("vault/wide", Value("one"), PushedTo("t-.*"))
	watched := append([]string{"vault"}, tenants...)
	period := time.Duration(len(watched)) * 100 * time.Millisecond
	c := s.direct().Start("--watch-namespaces="+strings.Join(watched, ","), "--resync-period="+period.String())
	awaitSynced(c, len(tenants))

	resyncs := func() float64 {
		return c.Metrics().Sum("reflector_resyncs_total", "resource=secrets") / float64(len(watched))
	}
	from := resyncs()
	turnsBefore := turns(c)
	s.Until("each namespace has had two resyncs", func() bool { return resyncs() >= from+2 })
	// The checks count too, so this is more than the turns of the mirrors alone.
	added := c.Metrics().Sum("workqueue_adds_total") - float64(turnsBefore)
	s.counted("for each mirror", added/(resyncs()-from)/float64(len(tenants)), 5, "turns")
}

const namespaceManifest = `---
{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {env: prod, team: t%d}}}
`

// planManyFiles plans a repository in which each team has a source and two namespaces. Half of the teams are new.
func planManyFiles(s *Stage) {
	n := s.size(2000)
	var manifests strings.Builder
	for i := range n {
		for _, namespace := range teamNamespaces(i) {
			fmt.Fprintf(&manifests, namespaceManifest, namespace, i)
		}
		manifests.WriteString("---\n" + Manifest(Secret, teamNamespaces(i)[0]+"/db", Value("two"), teamPattern(i)) + "\n")
	}
	path := filepath.Join(s.T.TempDir(), "manifests.yaml")
	s.Must(os.WriteFile(path, []byte(manifests.String()), 0o600))
	Each(s.Rig, n/2, func(i int) { s.addTeam(i, "db", teamPattern(i)) })
	link := s.direct()
	require.Zero(s.T, link.Run("--once").Status)

	var quickest time.Duration
	for run := range 3 {
		from := time.Now()
		result := link.Run("plan", "-f", path, "-o", "json")
		if took := time.Since(from); run == 0 || took < quickest {
			quickest = took
		}
		require.Equal(s.T, 2*(n/2), strings.Count(result.Stdout, `"action": "update"`), result.Stderr)
		require.Equal(s.T, 2*(n-n/2), strings.Count(result.Stdout, `"action": "create"`))
	}
	s.linear("time for each source", 1000*quickest.Seconds(), n, 10, "ms")
}

func deletionsBesideCertificates(s *Stage) {
	const sources = 30
	s.InstallCRDs("certificates")
	Each(s.Rig, s.size(2000), func(i int) { s.CreateCertificate(NewCertificate(fmt.Sprint("vault/certificate-", i))) })
	Each(s.Rig, sources, func(i int) { s.Create(fmt.Sprint("vault/db-", i), Value("one"), PushedTo("app")) })
	c := s.Start()
	awaitSynced(c, sources)

	from := time.Now()
	// The deletions are spread over three quarters of the pause between two lists.
	pause := time.Duration(s.size(2000)) * 250 * time.Microsecond
	for i := range sources {
		s.Delete(fmt.Sprint("vault/db-", i))
		time.Sleep(pause)
	}
	for i := range sources {
		s.AwaitGone(fmt.Sprint("app/db-", i))
	}
	s.took("all mirrors are gone", time.Since(from), time.Minute)
	firstPages := func(r faultproxy.Request) bool { return r.Query.Get("continue") == "" }
	lists := float64(c.Proxy.Count(faultproxy.Lists("certificates").And(firstPages).And(faultproxy.Since(from))))
	s.figure("of the Certificates", lists, 3, "lists")
	paused := time.Duration(s.size(2000)) * 10 * time.Millisecond
	assert.LessOrEqual(s.T, lists, float64(time.Since(from)/paused)+1, "lists must be a pause apart")
}
