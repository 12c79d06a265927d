package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestCorrectMirrorsAreNeverWritten(t *testing.T) {
	r := dedicated(t)
	r.Namespaces(Numbered("t", 500)...)
	for _, kind := range Kinds {
		r := r.As(kind)
		c := r.LinkVia("", r.Account()).Start()
		r.Create("vault/wide", Value("one"), PushedTo(`t-\d+`))
		c.AwaitMetric(500, "reflector_mirrors", "kind="+kind.Singular(), "state=synced")
		c.Stop()

		c = r.Start("--resync-period=4s")
		c.Settle()
		c.AwaitMetric(500, "reflector_mirrors", "kind="+kind.Singular(), "state=synced")
		c.AwaitMetric(0, "reflector_mirrors", "state=pending")
		reads := c.Proxy.Count(faultproxy.ContentReads)
		assert.Less(t, reads, 10, "one list should fetch all the mirrors")
		c.AwaitResyncs(2)
		assert.Equal(t, reads, c.Proxy.Count(faultproxy.ContentReads), "a resync that finds nothing reads no content")

		r.Change("vault/wide", Note("example.com/unrelated", "changed"))
		c.Settle()
		assert.Empty(t, c.Writes())
		c.Stop()
	}
}

func TestUpstreamsMirrorsAreAdoptedWithoutAWrite(t *testing.T) {
	spellings := []struct{ auto, version, at string }{
		{"True", "12", "2025-03-01T10:00:00.1234567+00:00"},
		{"true", "1", `"2023-01-05T08:00:00.1234567+00:00"`},
		{"TRUE", "", "01/05/2021 08:00:00 +00:00"},
		{"vault/old", "99999999", "Freitag"},
	}
	eachRole(t, func(t *testing.T, r *Rig) {
		namespaces := Numbered("t", len(spellings))
		r.Namespaces(namespaces...)
		r.Create("vault/old", Value("one"), PushedTo("app,t-.*"), Annotate("reflection-auto-namespaces", "t-.*"))
		for i, marks := range spellings {
			r.Create(fmt.Sprintf("t-%d/old", i), Value("one"), Reflects("vault/old"),
				Annotate("auto-reflects", marks.auto), Annotate("reflected-version", marks.version),
				Annotate("reflected-at", marks.at))
		}
		r.Create("app/direct", Value("one"), Reflects("vault/old"), Annotate("auto-reflects", "False"),
			Annotate("reflected-version", "3"))

		c := r.Start(quickResync)
		c.AwaitResyncs(2)
		c.AwaitMetric(5, "reflector_mirrors", "state=synced")
		assert.Empty(t, c.Writes())

		r.Change("vault/old", Value("two"))
		r.AwaitCopies("old", "two", namespaces...)
		r.Await("app/direct", "two")
		r.Delete("vault/old")
		r.AwaitCopies("old", "")
		assert.NotNil(t, r.Get("app/direct"))
	})
}

func TestNewNamespaceThatNoSourceWantsCausesNoRequest(t *testing.T) {
	r := lease(t)
	Each(r, 20, func(i int) {
		r.Create(fmt.Sprint("vault/s-", i), Value("one"), PushedTo("app"), PushedWhere("env=prod"))
	})
	r.Create("vault/last", Value("one"), PushedTo("wanted"))
	c := r.Start()
	c.AwaitMetric(20, "reflector_mirrors", "state=synced")
	c.AwaitIdle()
	others := func(q faultproxy.Request) bool {
		return !faultproxy.Upkeep(q) && q.Name != "last" && q.Namespace != "wanted"
	}
	before := c.Proxy.Count(others)

	r.Namespace("unwanted")
	r.Namespace("wanted")
	r.Await("wanted/last", "one")
	c.AwaitIdle()
	assert.Equal(t, before, c.Proxy.Count(others))
}
