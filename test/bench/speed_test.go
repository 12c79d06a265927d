//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/rig"
)

const (
	secretSize = 4 << 10
	tenants    = `t-\d+`
)

// lifeTimes is the seconds to create, update and delete a Secret in every namespace.
type lifeTimes struct{ create, update, remove samples }

// floor holds the objects, which look like mirrors, and writes them 32 at a time over protobuf.
func (s stage) floor(times *lifeTimes, o observer, n int) {
	r, held := s.bare(), make([]*Object, n)
	marks := func(object *Object) {
		for _, edit := range []Edit{
			Reflects("vault/wide"), Annotate("auto-reflects", "True"),
			Annotate("reflected-version", "123456"), Annotate("reflected-at", time.Now().Format(time.RFC3339)),
		} {
			edit(object)
		}
	}
	first, second := payload(1, secretSize), payload(2, secretSize)
	times.create.add(o.time(n, 1, func() { Each(r, n, func(i int) { held[i] = r.Create(fmt.Sprintf("t-%d/wide", i), first, marks) }) }))
	times.update.add(o.time(n, 2, func() {
		Each(r, n, func(i int) {
			_, err := r.Update(held[i], second, marks)
			r.Must(err)
		})
	}))
	times.remove.add(o.time(n, gone, func() { Each(r, n, func(i int) { r.Delete(held[i].Key()) }) }))
}

func TestFanOut(t *testing.T) {
	// A fan-out of two seconds varies by a quarter from round to round, so it gets more of them.
	for _, size := range []struct{ namespaces, rounds int }{{1000, 21}, {10_000, rounds}} {
		n := size.namespaces
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			s := newStage(t, n)
			o := s.observe("wide")
			var floor, ours lifeTimes
			for range size.rounds {
				// With no controller running, or its watch would slow the floor.
				s.floor(&floor, o, n)
				c := s.link.Start()
				c.Settle()
				ours.create.add(o.time(n, 1, func() { s.Create("vault/wide", payload(1, secretSize), PushedTo(tenants)) }))
				c.AwaitIdle()
				ours.update.add(o.time(n, 2, func() { s.Change("vault/wide", payload(2, secretSize)) }))
				c.AwaitIdle()
				ours.remove.add(o.time(n, gone, func() { s.Delete("vault/wide") }))
				c.Stop()
			}
			t.Log(floor, ours)
			where := " a 4 KiB Secret in " + thousands(n) + " namespaces"
			beside(t, "Create"+where, ours.create, floor.create, 1.25, "s")
			beside(t, "Update"+where, ours.update, floor.update, 1.25, "s")
			beside(t, "Delete"+where, ours.remove, floor.remove, 1.5, "s")
			if n == 10_000 {
				s.measureHostileLists()
			}
		})
	}
}

// measureHostileLists times the Warnings about lists that are past the limits, and another source's change meanwhile.
func (s stage) measureHostileLists() {
	s.Namespaces(Numbered(strings.Repeat("a", 55), 30)...)
	o, c := s.observe("other"), s.link.Start()
	s.Create("vault/other", payload(0, secretSize), PushedTo("app"))
	var warned, other samples
	for round := range rounds {
		c.Settle()
		start, names := time.Now(), Numbered(fmt.Sprint("vault/hostile-", round), 3)
		for i, list := range []string{`(a|aa|a?a)+\1(?<=b)`, strings.Repeat("x.,", 501), strings.Repeat("x", 100<<10)} {
			s.Create(names[i], Value("one"), PushedTo(list))
		}
		other.add(o.time(1, round+1, func() { s.Change("vault/other", payload(round+1, secretSize)) }))
		for _, name := range names {
			s.AwaitWarning(name)
		}
		warned.add(time.Since(start).Seconds())
	}
	atMost(s.t, "Lists past the limits, in 10,000 namespaces: all warned of", warned, 5, "s")
	atMost(s.t, "Another source's change meanwhile", other, 0.25, "s")
}

// latencies changes an object 300 times, with a pause for the cluster to go idle, and returns milliseconds.
func latencies(r *Rig, o observer, object *Object) (ms samples) {
	for i := range 300 {
		time.Sleep(10 * time.Millisecond)
		next := payload(i+1, secretSize)
		ms.add(1000 * o.time(1, i+1, func() {
			var err error
			object, err = r.Update(object, next)
			r.Must(err)
		}))
	}
	return ms
}

func TestIdleLatency(t *testing.T) {
	s := newStage(t, 0)
	o := s.observe("one")
	var p50, p99, floor50, floor99 samples
	for range rounds {
		floor := latencies(s.bare(), o, s.Create("app/one", payload(0, secretSize)))
		s.Delete("app/one")
		o.await(1, gone)

		c := s.link.Start()
		source := s.Create("vault/one", payload(0, secretSize), PushedTo("app"))
		o.await(1, 0)
		ours := latencies(s.bare(), o, source)
		s.Delete("vault/one")
		o.await(1, gone)
		c.Stop()

		p50.add(ours.median())
		p99.add(ours.quantile(0.99))
		floor50.add(floor.median())
		floor99.add(floor.quantile(0.99))
	}
	beside(t, "Change to mirror, idle: p50", p50, floor50, 3, "ms")
	beside(t, "Change to mirror, idle: p99", p99, floor99, 6, "ms")
}

// interrupt returns the seconds that other work took, from the API server's
// answer to it, in the middle of a fan-out; and the seconds that the fan-out took.
func (s stage) interrupt(wide, other observer, n, number int, work func()) (took, fanOut float64) {
	start := time.Now()
	s.Change("vault/wide", payload(number, secretSize))
	wide.await(n/5, number)
	work()
	accepted := time.Now()
	took = max(0, other.await(1, number).Sub(accepted).Seconds())
	return took, wide.await(n-n/5, number).Sub(start).Seconds()
}

func TestFairness(t *testing.T) {
	const n = 1000
	s := newStage(t, n)
	wide, other, pull := s.observe("wide"), s.observe("other"), s.observe("pull")
	c := s.link.Start()
	s.Create("vault/wide", payload(0, secretSize), PushedTo(tenants))
	small := s.Create("vault/other", payload(0, secretSize), PushedTo("app"))
	wide.await(n, 0)

	var source, sourceFanOut, namespace, namespaceFanOut, most samples
	for round := range rounds {
		c.AwaitIdle()
		number := 100 * (round + 1)
		took, fanOut := s.interrupt(wide, other, n, number, func() {
			var err error
			small, err = s.Update(small, payload(number, secretSize))
			s.Must(err)
		})
		source.add(took)
		sourceFanOut.add(fanOut)

		name := fmt.Sprint("new-", round)
		s.Create("vault/pull", payload(number+1, secretSize), PushedTo(name))
		c.Settle()
		took, fanOut = s.interrupt(wide, pull, n, number+1, func() { s.Namespace(name) })
		namespace.add(took)
		namespaceFanOut.add(fanOut)
		s.Delete("vault/pull")

		c.AwaitIdle()
		most.add(s.quickChanges(c, wide, n, number+10))
	}
	beside(t, "Another source's change, beside the fan-out that it meets", source, sourceFanOut, 0.1, "s")
	beside(t, "A new namespace, beside the fan-out that it meets", namespace, namespaceFanOut, 0.1, "s")
	atMost(t, "Ten quick changes: the most for one mirror", most, 3, "writes")
}

// quickChanges returns the most writes that one mirror had.
func (s stage) quickChanges(c *Controller, wide observer, n, first int) float64 {
	source := s.Get("vault/wide")
	for i := range 10 {
		var err error
		source, err = s.Update(source, payload(first+i, secretSize))
		s.Must(err)
	}
	writes, holds, most := map[string]int{}, map[string]int{}, 0
	for done := 0; done < n; {
		seen := wide.next()
		require.Greater(s.t, seen.number, holds[seen.namespace], "a mirror went back")
		holds[seen.namespace] = seen.number
		writes[seen.namespace]++
		if most = max(most, writes[seen.namespace]); seen.number == first+9 {
			done++
		}
	}
	c.Settle()
	require.Empty(s.t, wide.sightings, "a mirror was written after the last value")
	return float64(most)
}
