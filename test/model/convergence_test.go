//go:build chart

package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// This file says what the controller must bring about. The other promises say what it may do on the way.

// goal is how much of the model the clusters must reach.
type goal int

const (
	// exceptLongWaits leaves out the later waves, and the mirrors that have been in use. Those take up to a minute.
	exceptLongWaits goal = iota
	everything
)

// state is a whole cluster at one time.
type state struct {
	site    *site
	objects map[ref]*Object
	goal    goal
}

func (s state) place(name string) place {
	return place{s.site.name, name, s.objects[namespaceRef(name)]}
}

// divergence is something that the controller has yet to do about an object.
type divergence struct {
	site        *site
	at, related ref
	why         string
}

func (r *run) awaitModel(g goal) {
	r.catchUp()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		d := r.divergence(g)
		if d == nil {
			return
		}
		r.probeReadiness()
		if time.Since(start) > r.hub.Patience {
			r.checkHistory()
			now := *d.site.newest(d.at)
			now.latest = time.Now()
			r.broke(convergence, &now, d.why, r.hub.newest(d.related))
			r.t.FailNow()
		}
	}
}

func (r *run) divergence(g goal) *divergence {
	hub := state{r.hub, r.hub.feed.snapshot(), g}
	east := state{r.east, r.east.feed.snapshot(), g}
	return cmp.Or(hub.missing(hub), hub.wrong(hub), hub.wrongAccount(), east.missing(hub), east.wrong(hub))
}

// checkSilence goes by the replica's proxies, which also see a write that changes nothing.
func (r *run) checkSilence(p *replica, since time.Time) {
	accountPatches := faultproxy.Verb("patch").And(faultproxy.Resource("serviceaccounts"))
	recent := faultproxy.Since(since)
	for s, requests := range map[*site][]faultproxy.Request{
		r.hub:  slices.Concat(p.Proxy.Requests(faultproxy.Writes.And(recent)), p.Proxy.Requests(accountPatches.And(recent))),
		r.east: p.east.Proxy.Requests(faultproxy.Writes.And(recent)),
	} {
		for _, q := range requests[:min(len(requests), 1)] {
			written := s.newest(ref{q.Resource, q.Namespace + "/" + q.Name})
			what := fmt.Sprintf("%d writes, the first a %s with the status %d", len(requests), q.Verb, q.Status)
			r.broke(silence, written, what)
		}
	}
}

// mirrorResources has those that a source's mirrors may be of.
var mirrorResources = map[string][]string{"secrets": {"secrets", "configmaps"}, "configmaps": {"configmaps"}}

// missing finds a free name that a source in the hub wants.
func (s state) missing(hub state) *divergence {
	for at, source := range hub.objects {
		if boolean(source, "reflection-allowed") != yes {
			continue
		}
		for _, resource := range mirrorResources[at.resource] {
			l := link{source: at, automatic: true, public: resource != at.resource}
			for other, ns := range s.objects {
				if other.resource != "namespaces" {
					continue
				}
				mirror := ref{resource, ns.Name + "/" + l.name(source)}
				if s.objects[mirror] == nil && l.mustExist(source, s.place(ns.Name), mirror.name()) {
					return &divergence{s.site, mirror, at, "it is missing"}
				}
			}
		}
	}
	return nil
}

// wrong finds a mirror that should be changed or deleted.
func (s state) wrong(hub state) *divergence {
	for at, o := range s.objects {
		l, isMirror := linkOf(s.site.name, at.resource, o)
		if !isMirror || !s.place(o.Namespace).open() {
			continue
		}
		if why := s.whyWrong(hub, at, l); why != "" {
			return &divergence{s.site, at, l.source, why}
		}
	}
	return nil
}

func (s state) whyWrong(hub state, at ref, l link) string {
	mirror := s.objects[at]
	source := hub.objects[l.source]
	p := s.place(mirror.Namespace)
	permitted := l.allowed(source, p)
	if l.automatic {
		permitted = l.wanted(source, p, mirror.Name)
	}
	if permitted != yes {
		isFrozen := !l.automatic || permitted == unknown || source != nil && reaches(source, p.cluster) == unknown
		return pick2(isFrozen || isKept(mirror, source) || s.isInUse(at), "", "it is unwanted")
	}

	// What a chain may give to a ConfigMap is left to the checks of each write.
	if l.public && pulls(source) || !l.automatic && hub.inCycle(l.source, mirror) {
		return ""
	}
	if key := l.keptWithheldKey(source, mirror); key != "" {
		return "it still has the withheld key " + key
	}
	if mirror.Annotation("reflected-delete-at") != "" && l.automatic {
		return "it is wanted, and still has a deadline"
	}
	data, fits := l.given(source, mirror)
	switch {
	case !fits, l.public && len(data) == 0 && !l.automatic, s.mayBeHeld(l, at, source, data):
		return ""
	case !l.holds(mirror, data):
		return fmt.Sprint("it should hold ", tokensInValues(data).UnsortedList())
	case l.automatic && mirror.Type != l.typeOf(source, data):
		return "it has the wrong type"
	case l.automatic && mirror.Annotation("reflected-keep") != source.Annotation("reflection-keep-on-delete"):
		return "it has the wrong reflected-keep"
	case mirror.Annotation("reflected-wait") != "":
		return "it has the value, and is still marked as waiting"
	default:
		return ""
	}
}

func (s state) isInUse(at ref) bool {
	mirror := s.objects[at]
	holdsOwnKey := names(mirror, "reflection-own-keys", ownKey) && mirror.Data[ownKey] != ""
	now := time.Now()
	return holdsOwnKey || s.site.wasInUse(at, now, now) || s.goal == exceptLongWaits && s.site.users[at] != nil
}

// mayBeHeld reports whether the docs give a reason for an allowed mirror to lack the data.
func (s state) mayBeHeld(l link, at ref, source *Object, data Data) bool {
	mirror := s.objects[at]
	waits := holdsUpdates(source) || s.goal == exceptLongWaits && waveOf(source, s.place(mirror.Namespace)) > 1
	cannotChange := l.stuck(source, mirror) && (!l.automatic || s.hasBackup(at))
	return waits && mirror.Annotation("reflected-wait") != "" || cannotChange || l.wouldBreak(source, mirror, data)
}

func (s state) hasBackup(mirror ref) bool {
	return exists(s.site.backups(mirror), func(backup ref) bool { return s.objects[backup] != nil })
}

func (s state) inCycle(next ref, mirror *Object) bool {
	for range s.objects {
		o := s.objects[next]
		if o == nil || o == mirror {
			return o != nil
		}
		l, _ := linkOf("", next.resource, o)
		next = l.source
	}
	return false
}
