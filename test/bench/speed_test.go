//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

const (
	secretSize = 4 << 10
	tenants    = `t-\d+`
)

// floor holds the objects, which look like mirrors, and writes them 32 at a time over protobuf.
type floor struct {
	*Rig
	held []*Object
}

func marks(object *Object) {
	for _, edit := range []Edit{
		Reflects("vault/wide"), Annotate("auto-reflects", "True"),
		Annotate("reflected-version", "123456"), Annotate("reflected-at", time.Now().Format(time.RFC3339)),
	} {
		edit(object)
	}
}

func (f floor) create(data Edit) {
	Each(f.Rig, len(f.held), func(i int) { f.held[i] = f.Create(fmt.Sprintf("t-%d/wide", i), data, marks) })
}

func (f floor) update(data Edit) {
	Each(f.Rig, len(f.held), func(i int) {
		var err error
		f.held[i], err = f.Update(f.held[i], data, marks)
		f.Must(err)
	})
}

func (f floor) remove() { Each(f.Rig, len(f.held), func(i int) { f.Delete(f.held[i].Key()) }) }

// pairs holds the seconds of the controller and of the floor, which took turns.
type pairs struct{ ours, floor, ratios samples }

func (p *pairs) add(ours, floor float64) {
	p.ours.add(ours)
	p.floor.add(floor)
	p.ratios.add(ours / floor)
}

func (p *pairs) report(t *testing.T, work string, limit float64) {
	t.Helper()
	ratio := p.ratios.median()
	addRow(t, work, figure(p.ours.median(), "s"), figure(p.floor.median(), "s"), fmt.Sprintf("%.2f×", ratio),
		fmt.Sprintf("%g×", limit), verdict(ratio <= limit))
}

// race has the controller and the floor take turns at a fan-out.
// The floor runs on a twin cluster that has no controller, whose watch would slow it.
type race struct {
	// sources is the cluster that the controller runs in, and mirrors the one that it writes to.
	sources, mirrors  stage
	n, lives, updates int
	updateLimit       float64
	where             string
	edit              Edit
	// settle waits until the controller is idle. afterUpdates may be nil.
	settle       func()
	afterUpdates func(observer)
}

func (r race) run() {
	s := r.sources
	twin := newStage(r.sources.t, r.n)
	o := r.mirrors.observe("wide")
	twinObserver := twin.observe("wide")
	f := floor{twin.bare(), make([]*Object, r.n)}
	pair := func(into *pairs, number int, ours, floors func()) {
		floorSeconds := twinObserver.time(r.n, number, floors)
		oursSeconds := o.time(r.n, number, ours)
		r.settle()
		into.add(oursSeconds, floorSeconds)
	}
	var create, update, remove pairs
	for range r.lives {
		data := payload(0, secretSize)
		pair(&create, 0, func() { s.Create("vault/wide", data, PushedTo(tenants), r.edit) }, func() { f.create(data) })
		for number := 1; number <= r.updates; number++ {
			data := payload(number, secretSize)
			pair(&update, number, func() { s.Change("vault/wide", data) }, func() { f.update(data) })
		}
		if r.afterUpdates != nil {
			r.afterUpdates(o)
		}
		pair(&remove, gone, func() { s.Delete("vault/wide") }, f.remove)
	}
	where := fmt.Sprintf(" a 4 KiB Secret in %d namespaces%s", r.n, r.where)
	create.report(s.t, "Create"+where, 1.25)
	update.report(s.t, "Update"+where, r.updateLimit)
	remove.report(s.t, "Delete"+where, 1.5)
}

func TestFanOut(t *testing.T) {
	for _, r := range []race{
		{n: 100, lives: 7, updates: 3, updateLimit: 1.15},
		{n: 1000, lives: 7, updates: 3, updateLimit: 1.10},
		{n: 10_000, lives: 1, updates: 3, updateLimit: 1.25},
	} {
		t.Run(fmt.Sprint(r.n), func(t *testing.T) {
			s := newStage(t, r.n)
			c := s.link.Start()
			c.Settle()
			unready := pollReadiness(c)
			r.sources = s
			r.mirrors = s
			r.edit = Pushed
			r.settle = c.AwaitIdle
			if r.n == 10_000 {
				r.afterUpdates = func(o observer) { s.measureWait(o, r.n, r.updates+1) }
			}
			r.run()
			atMost(t, "Readiness meanwhile", samples{unready()}, 0, "failed probes")
			c.Stop()
			if r.n == 10_000 {
				s.measureHostileLists()
			}
		})
	}
}

// measureHostileLists times the Warnings about lists that are past the limits, and another source's change meanwhile.
func (s stage) measureHostileLists() {
	s.Namespaces(Numbered(strings.Repeat("a", 55), 30)...)
	o := s.observe("other")
	c := s.link.Start()
	s.Create("vault/other", payload(0, secretSize), PushedTo("app"))
	var warned, other samples
	for round := range rounds {
		c.Settle()
		start := time.Now()
		names := Numbered(fmt.Sprint("vault/hostile-", round), 3)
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
	wide := s.observe("wide")
	other := s.observe("other")
	pull := s.observe("pull")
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
	writes := map[string]int{}
	holds := map[string]int{}
	most := 0
	for done := 0; done < n; {
		seen := wide.next()
		require.Greater(s.t, seen.number, holds[seen.namespace], "a mirror went back")
		holds[seen.namespace] = seen.number
		writes[seen.namespace]++
		most = max(most, writes[seen.namespace])
		if seen.number == first+9 {
			done++
		}
	}
	c.Settle()
	require.Empty(s.t, wide.sightings, "a mirror was written after the last value")
	return float64(most)
}
