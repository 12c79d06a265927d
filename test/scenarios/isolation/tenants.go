package isolation

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const onlyVault = "--source-namespaces=vault"

var tenantScenarios = []Scenario{
	{Name: "a large key mapped to many names", Play: mappingBomb},
	{Name: "the largest lists", Play: largeAnnotations(func(o *Object) {
		Pushed(o)
		for _, name := range []string{"allowed", "auto", "excluded"} {
			Annotate("reflection-"+name+"-namespaces", repeated(500, "(a|b)+-"+strings.Repeat("[a-z]x", 19)+"%d"))(o)
		}
	})},
	{Name: "the largest selectors", Play: largeAnnotations(func(o *Object) {
		Pushed(o)
		for _, name := range []string{"allowed", "auto"} {
			Annotate("reflection-"+name+"-namespaces-selector", repeated(9000, "!k%d"))(o)
		}
	})},
	{Name: "the largest mappings", Play: largeAnnotations(func(o *Object) {
		Reflects("vault/unrelated")(o)
		Pushed(o)
		for _, name := range []string{"reflection-key-mapping", "reflection-auto-key-mapping"} {
			Annotate(name, repeated(1000, "a:"+strings.Repeat("x", 58)+"%d"))(o)
		}
	})},
	{Name: "2,500 misspelt annotations", Play: largeAnnotations(func(o *Object) {
		Reflects("vault/unrelated")(o)
		for i := range 2500 {
			Annotate(fmt.Sprint("reflection-allowed-namespace-", i), "x")(o)
		}
	})},
	{Name: "sources with 500 patterns each", Play: manyPatterns},
	{Name: "broken direct mirrors", Play: brokenMirrors},
}

// repeated fills the format with 0 to n-1, and joins the results with commas.
func repeated(n int, format string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(entries, ",")
}

func mappingBomb(s *Stage) {
	s.Create("vault/bundle", WithData(Data{"k": strings.Repeat("x", 220<<10)}), Allowed)
	c := s.start(s.direct(), onlyVault)
	names := s.size(9000)
	warning := "MirrorTooLarge"
	if names > 1000 {
		warning = "more than 1000 pairs"
	}
	from := time.Now()
	stub := s.Create("ops/bomb", Reflects("vault/bundle"), Annotate("reflection-key-mapping", repeated(names, "k:%d")))
	s.AwaitWarning("ops/bomb", warning)
	s.took("a Warning", time.Since(from), 2*time.Second)
	s.Untouched(stub)
	assert.Zero(s.T, writes(c, "result=error"), "the mirror was built, and sent")
	s.peak("peak RSS", c, 64)
}

// largeAnnotations puts them on 200 objects outside --source-namespaces.
func largeAnnotations(annotate Edit) func(*Stage) {
	return func(s *Stage) {
		var sample Object
		annotate(&sample)
		size, n := 0, s.size(200)
		for key, value := range sample.Annotations {
			size += len(key) + len(value)
		}
		limit := 64 + 2*float64(n*size)/(1<<20)

		c := s.start(s.direct(), onlyVault)
		s.othersWait("", 2*time.Second, func() {
			for i := range n {
				s.Create(fmt.Sprint("ops/large-", i), annotate)
			}
			c.AwaitIdle()
		})
		s.peak("peak RSS", c, limit)
		if !s.Measuring {
			c.AwaitRetries() // At full size, the paced Events would take minutes.
		}
		assert.LessOrEqual(s.T, len(c.Lines("level=WARN", "object=ops/large-0")), 11, "ten mistakes, and one refusal")
		assert.LessOrEqual(s.T, writes(c), s.changes+1, "only the unrelated source is mirrored")
		c.Stop()
		c = s.start(c.Link, onlyVault)
		c.AwaitIdle()
		s.peak("peak RSS after a restart", c, limit)
		if mirror := s.Get("ops/large-0"); mirror.Annotation("reflects") != "" &&
			mirror.Annotation("reflection-key-mapping") == "" {
			s.Change("vault/unrelated", PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"))
			assert.Subset(s.T, s.Await("ops/large-0", fmt.Sprint(s.changes)).Annotations, sample.Annotations,
				"a write keeps them all")
		}
		assert.Len(s.T, s.Named("large-0"), 1, "a source out of scope makes no mirror")
	}
}

func manyPatterns(s *Stage) {
	s.Namespaces(Numbered("t", s.size(2000))...)
	c := s.start(s.direct())
	n := s.size(200)
	s.othersWait("", 2*time.Second, func() {
		Each(s.Rig, n, func(i int) {
			patterns := []string{
				repeated(167, "team-%d-.*"),
				repeated(166, ".*-prod-%d"),
				repeated(166, `app-%d-[a-z]+-\d+`),
				fmt.Sprintf("t-(%d)", i),
			}
			s.Create(fmt.Sprint("vault/source-", i), Value("one"), PushedTo(strings.Join(patterns, ",")))
		})
		awaitSynced(c, n+1)
	})
	assert.Empty(s.T, c.Lines("PatternTooSlow"))
	assert.LessOrEqual(s.T, turns(c), 10*(n+s.changes+1), "a namespace that no pattern matches costs no turn")
}

func brokenMirrors(s *Stage) {
	n := s.size(5000)
	Each(s.Rig, n, func(i int) { s.Create(fmt.Sprint("ops/broken-", i), Reflects(fmt.Sprint("vault/missing-", i))) })
	link := s.Link()
	for round, when := range []string{"", "after a restart, "} {
		from := time.Now()
		c := link.Start()
		c.AwaitLine("SourceUnavailable")
		key := fmt.Sprint("ops/newer-", round)
		s.Create(key, Reflects("vault/missing"))
		s.took(when+"a newer Warning waits",
			s.Until("it has its Event", func() bool { return s.Warnings(key) != nil }), 5*time.Second)
		sent := c.Proxy.Count(faultproxy.Verb("create").And(faultproxy.Resource("events")).And(faultproxy.Since(from)))
		assert.Less(s.T, sent, n, "the newer Warning waited for all the older ones")
		if s.Measuring {
			// Each start may send a burst of 50 Events.
			time.Sleep(10 * time.Second)
			requests := c.Proxy.Count(faultproxy.Resource("events").And(faultproxy.Since(from)))
			s.figure(when+"beyond the first 100 requests", max(0, float64(requests-100))/time.Since(from).Seconds(),
				5, "requests/s")
		}
		c.Stop()
	}
}
