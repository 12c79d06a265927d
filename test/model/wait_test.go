//go:build chart

package model

import (
	"fmt"
	"slices"
	"sync"
	"time"

	. "github.com/reflector/reflector/test/harness/rig"
)

// waits runs "reflector wait" beside the actions, and keeps the runs that exit 0.
type waits struct {
	running   sync.WaitGroup
	mu        sync.Mutex
	succeeded []waited
}

type waited struct {
	source   ref
	from, to time.Time
}

// askWait goes through a replica's proxies, so the command meets the same faults.
func (r *run) askWait(p *replica, source ref, timeout time.Duration) {
	named := kindOf[source.resource].Singular() + "/" + source.name()
	args := []string{"wait", named, "--namespace=" + source.namespace(), fmt.Sprint("--timeout=", timeout)}
	cmd := p.Command(append(args, p.scope...)...)
	from := time.Now()
	r.waits.running.Go(func() {
		if cmd.Run() != nil {
			return
		}
		r.waits.mu.Lock()
		defer r.waits.mu.Unlock()
		r.waits.succeeded = append(r.waits.succeeded, waited{source, from, time.Now()})
	})
}

// askWaitOfEachSource is for clusters at rest, where a mirror that is behind stays so.
func (r *run) askWaitOfEachSource() {
	for at, o := range r.hub.feed.snapshot() {
		if boolean(o, "reflection-allowed") == yes && !pulls(o) {
			r.askWait(r.replicas[0], at, 0)
			r.waits.running.Wait()
		}
	}
}

func (w *waits) finish() (succeeded []waited) {
	w.running.Wait()
	succeeded = w.succeeded
	w.succeeded = nil
	return succeeded
}

// checkWait looks for a version of the source, from while the command ran, behind which no copy was throughout.
func (r *run) checkWait(w waited) {
	var straggler *version
	for _, source := range r.hub.during(w.source, w.from, w.to) {
		if source.object == nil {
			continue
		}
		if pulls(source.object) {
			return // The command then speaks of another source's value.
		}
		straggler = r.stragglerBehind(source, w)
		if straggler == nil {
			break
		}
	}
	r.checked[successfulWaits]++
	if straggler != nil {
		atEnd := *straggler
		atEnd.latest = w.to
		r.broke(waitIsTrue, &atEnd, fmt.Sprintf("behind %s from %s", w.source, w.from.UTC().Format(time.StampMilli)),
			r.hub.newest(w.source))
	}
}

func (r *run) stragglerBehind(source *version, w waited) *version {
	old := tokens{}
	for v := range source.andEarlier() {
		old = old.Union(v.dataTokens)
	}
	old = old.Difference(source.dataTokens)

	for _, s := range r.sites() {
		if reaches(source.object, s.name) != yes {
			continue
		}
		for _, at := range namesOfRound(r.round) {
			versions := s.during(at, w.from, w.to)
			mayBeCurrent := func(v *version) bool { return !r.holdsOldValue(v, old, w) && !r.lacksValue(v, source, w) }
			if !slices.ContainsFunc(versions, mayBeCurrent) {
				return versions[0]
			}
		}
	}
	return nil
}

func (r *run) holdsOldValue(v *version, old tokens, w waited) bool {
	return r.isCopy(v, w, len(namespaces)) && tokensInValues(v.link().written(v.object)).HasAny(old.UnsortedList()...)
}

// isCopy reports whether the version mirrors the source, or a copy of it through a few links.
func (r *run) isCopy(v *version, w waited, links int) bool {
	l, isMirror := linkOf(v.site.name, v.resource, v.object)
	if !isMirror || links == 0 {
		return false
	}
	isCutOff := func(link *version) bool { return !r.isCopy(link, w, links-1) }
	return l.source == w.source || !slices.ContainsFunc(r.hub.during(l.source, w.from, w.to), isCutOff)
}

// lacksValue reports whether the source wanted an automatic mirror under the name throughout, which the version is not.
func (r *run) lacksValue(v, source *version, w waited) bool {
	l := link{source: w.source, automatic: true, public: v.resource != w.source.resource}
	if !slices.Contains(mirrorResources[w.source.resource], v.resource) {
		return false
	}
	for _, namespace := range v.site.during(namespaceRef(v.namespace()), w.from, w.to) {
		if !l.mustExist(source.object, namespace.place(), v.name()) {
			return false
		}
	}
	if v.object == nil || v.link().source != w.source {
		return true
	}
	data, _ := l.given(source.object, nil)
	return v.link() == l && !l.holds(v.object, data)
}

// namesOfRound lists every name that an object of the round may have.
func namesOfRound(round int) (all []ref) {
	for _, kind := range Kinds {
		for _, namespace := range slices.Concat(namespaces, tenantNamespaces, []string{canaryNamespace}) {
			for _, name := range namesOf(round) {
				all = append(all, ref{kind.Resource(), namespace + "/" + name})
			}
		}
	}
	return all
}
