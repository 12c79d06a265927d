package isolation

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// In each of these, something that the controller has no use for could take its memory, its bandwidth or its CPU.
var resourceScenarios = []Scenario{
	{Name: "other people's changes", Play: otherPeoplesChanges},
	{Name: "a narrow link", Play: narrowLink},
	{Name: "contexts that are dark", Play: darkContexts},
	{Name: "large sources that nobody mirrors", Play: unusedLargeSources},
	{Name: "large objects that have a mirror's name", Play: largeNamesakes},
}

var largeValue = strings.Repeat("x", 1000<<10)

func unusedLargeSources(s *Stage) {
	n := s.size(200)
	Each(s.Rig, n, func(i int) {
		s.Create(fmt.Sprint("vault/large-", i), Value(largeValue), Allowed, Annotate("reflection-keys", "value,absent"))
	})
	c := s.Start("--resync-period=2s")
	c.AwaitResyncs(1)
	from := time.Now()
	c.AwaitResyncs(2)
	s.peak("peak RSS", c, 128)
	reads := c.Proxy.Count(faultproxy.ContentReads.And(faultproxy.Since(from)))
	s.counted("a resync", float64(reads), 0, "reads of content")

	s.AwaitWarning("vault/large-0", "absent")
	s.Create("app/large-0", Reflects("vault/large-0"))
	s.Await("app/large-0", largeValue)
}

// largeNamesakes has a list of the mirrors by their name meet the large objects. A third of those pose as mirrors.
func largeNamesakes(s *Stage) {
	const mirrors = 30
	s.Namespaces(Numbered("t", mirrors)...)
	s.Create("vault/db", Value("one"), PushedTo("t-.*"), Annotate("reflection-auto-namespaces", "t-.*"))
	link := s.direct()
	assert.Zero(s.T, link.Run("--once").Status)
	others := Numbered("other", max(15, s.size(150)))
	s.Namespaces(others...)
	Each(s.Rig, len(others), func(i int) {
		edits := []Edit{Value(largeValue)}
		if i%3 == 0 {
			edits = append(edits, Reflects("vault/db"))
		}
		s.Create(others[i]+"/db", edits...)
	})

	c := link.Start()
	awaitSynced(c, mirrors)
	c.Settle()
	s.peak("peak RSS", c, 128)
	assert.Len(s.T, s.Get("other-0/db").Value(), len(largeValue))
}

// churn changes other people's Secrets, evenly over the time.
func (s *Stage) churn(prefix string, n int, over time.Duration, edits ...Edit) (last *Object) {
	start := time.Now()
	for i := range n {
		time.Sleep(time.Until(start.Add(over * time.Duration(i) / time.Duration(n))))
		last = s.Create(fmt.Sprintf("ops/%s-%d", prefix, i), edits...)
	}
	return last
}

// otherPeoplesChanges leaves out what the controller receives in as long a time at rest.
func otherPeoplesChanges(s *Stage) {
	round := 7 * time.Second
	if !s.Measuring {
		round = time.Second
	}
	ours := s.Balancer(s.Cluster.Address())
	c := s.start(s.Through(ours.Address).LinkVia("", s.Account()), "--watch-timeout="+round.String())
	c.Settle()
	window := 6 * round
	received := func(b *cluster.Balancer, during func()) float64 {
		end := time.Now().Add(window)
		before := b.Delivered()
		during()
		time.Sleep(time.Until(end))
		return float64(b.Delivered() - before)
	}
	time.Sleep(2 * round) // Until the replays of the start are over.
	atRest := received(ours, func() {})

	bare := s.Balancer(s.Cluster.Address())
	s.watchMetadata(bare)
	before := bare.Delivered()
	all := received(ours, func() {
		c.AwaitRevision("secrets", s.churn("theirs", max(200, s.size(2000)), 4*round, Value("one")).ResourceVersion)
	})
	ratio := (all - atRest) / float64(bare.Delivered()-before)
	s.figure("bytes received, beside one metadata watch", ratio, 1.2, "times")
	// At a test's size, chance can add a quarter. A replay of every round would double the bytes.
	assert.Less(s.T, ratio, 1.7, "a busy round must not be replayed")
}

// watchMetadata is the least that any controller must receive. It lasts until the test ends.
func (s *Stage) watchMetadata(through *cluster.Balancer) {
	config := rest.CopyConfig(s.Cluster.Config)
	config.Host = "https://" + through.Address
	secrets := metadata.NewForConfigOrDie(config).Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	list, err := secrets.List(s.Ctx(), metav1.ListOptions{Limit: 1})
	s.Must(err)
	stream, err := secrets.Watch(s.Ctx(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	s.Must(err)
	s.T.Cleanup(stream.Stop)
	go func() {
		for range stream.ResultChan() { //nolint:revive // Only the bytes matter.
		}
	}()
}

// narrowLink has a burst of other people's changes take several rounds to come through.
func narrowLink(s *Stage) {
	const bytesPerSecond, eventSize = 100 << 10, 10 << 10
	link := s.Balancer(s.Cluster.Address())
	var flags []string
	if !s.Measuring {
		flags = []string{"--watch-timeout=1s"}
	}
	c := s.start(s.Through(link.Address).LinkVia("", s.Account()), flags...)
	link.Narrow(bytesPerSecond)
	n := max(60, s.size(600))
	needed := time.Duration(n*eventSize/bytesPerSecond) * time.Second

	from := time.Now()
	s.churn("theirs", n, 0, Note("example.com/large", strings.Repeat("x", eventSize)))
	s.Create("vault/new", Value("new"), PushedTo("app"))
	s.Await("app/new", "new")
	s.took("a new source arrives behind a backlog", time.Since(from), 2*needed+5*time.Second)
	c.AwaitReady()
}

// darkContexts has a third that refuse connections, a third that never answer, and a third that stop answering.
func darkContexts(s *Stage) {
	links := map[string]*Link{}
	var stopping []*Link
	account := s.Account()
	for i := range max(3, s.size(40)) {
		name := fmt.Sprint("edge-", i)
		links[name] = s.Slice(name, account)
		switch i % 3 {
		case 0:
			links[name].Proxy.Close()
		case 1:
			links[name].Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
		default:
			stopping = append(stopping, links[name])
		}
	}
	path := filepath.Join(s.T.TempDir(), "clusters")
	s.WriteClusters(path, links)
	c := s.start(s.direct(), HubFlags("hub", path)...)
	c.AwaitMetric(float64(len(stopping)), "reflector_cluster_healthy")
	for _, link := range stopping {
		link.Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	}

	worst := 0.0
	for windows := 3; windows > 0 && s.Measuring; windows-- {
		before := cpuSeconds(c)
		time.Sleep(20 * time.Second)
		worst = max(worst, cpuSeconds(c)-before)
	}
	s.figure("CPU in 20 s, the worst of three", worst, 1, "s")
	s.took("an unrelated source waits", s.changeUnrelated(), time.Second)
	assert.Len(s.T, c.Metrics()["reflector_cluster_healthy"].GetMetric(), len(links))
}
