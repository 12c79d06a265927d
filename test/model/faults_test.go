//go:build chart

package model

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/reflector/reflector/test/harness/faultproxy"
)

// fault is one that is in force. It ends at an action, or else at a time.
type fault struct {
	name        string
	untilAction int
	untilTime   time.Time
	end         func()
}

func (f fault) String() string { return f.name }

func (r *run) isOver(f fault) bool {
	return r.actions >= f.untilAction && time.Now().After(f.untilTime)
}

// strike begins a random fault. A few last so long that a watcher must go stale.
func (r *run) strike() {
	index := r.IntN(len(r.replicas))
	begun := fault{untilAction: r.actions + 1 + r.IntN(30)}
	if r.IntN(80) == 0 {
		begun.untilTime = time.Now().Add(staleAfter * 3 / 2)
	}
	inEast := r.IntN(4) == 0
	p := r.replicas[index]
	resource := pick(r, "secrets", "secrets", "secrets", "configmaps", "namespaces", "namespaces", "serviceaccounts")
	proxy := pick2(inEast, p.east.Proxy, p.Proxy)
	watches := faultproxy.Watches(resource)
	all := faultproxy.Resource(resource)
	until := func(end func()) {
		begun.end = end
		r.inForce = append(r.inForce, begun)
	}
	inject := func(match faultproxy.Match, what faultproxy.Fault) func() {
		return func() { until(proxy.Inject(match, what)) }
	}
	lag := time.Duration(100+r.IntN(1500)) * time.Millisecond
	lost := r.anyName()
	if resource == "namespaces" || resource == "serviceaccounts" {
		lost = "n-"
	}
	lose := func() {
		// An event comes twice. If both are lost, only a resync is promised to make up for it.
		if r.resyncs || !p.hasLostEvent {
			p.hasLostEvent = true
			inject(watches, faultproxy.Lose(lost))()
		}
	}
	gateway := pick(r, faultproxy.Gateway(http.StatusNotFound, "text/html", "<h1>Not Found</h1>"),
		faultproxy.Gateway(http.StatusOK, "text/html", "<h1>Log in</h1>"),
		faultproxy.Gateway(pick(r, http.StatusNotFound, http.StatusConflict, http.StatusGone), "application/json",
			`{"message":"no route"}`))

	faults := []struct {
		name  string
		begin func()
	}{
		{"the watch lags", inject(watches, faultproxy.Lag(lag))},
		{"the watch lags", inject(watches, faultproxy.Lag(lag))},
		{"the watch is silent", inject(watches, faultproxy.Silence)},
		{"an event is lost", lose},
		{"an event is lost", lose},
		{"the watch breaks", inject(watches, pick(r, faultproxy.Abort, faultproxy.Garble, faultproxy.Expire))},
		{
			"requests fail",
			inject(all, faultproxy.Answer(pick(r, http.StatusTooManyRequests, http.StatusServiceUnavailable), r.IntN(2))),
		},
		{
			"writes fail",
			inject(faultproxy.Writes, faultproxy.Answer(pick(r, http.StatusInternalServerError, http.StatusForbidden), 0)),
		},
		{"requests hang", inject(pick(r, all, faultproxy.Resource("leases")), faultproxy.Hang)},
		{"a gateway answers", inject(pick(r, all, faultproxy.Verb("get"), faultproxy.Writes), gateway)},
		{"requests are held", func() {
			release := make(chan struct{})
			inject(all, faultproxy.Hold(release))()
			until(func() { close(release) })
		}},
		{"the second server's cache is frozen", func() {
			if !r.frozen {
				until(r.freeze())
			}
		}},
		{"connections are lost", pick(r, proxy.ResetConnections, proxy.ResetConnections, proxy.DropConnections)},
		{"the token is rotated", p.RotateToken},
		{"SIGKILL", func() {
			// Without an election one replica lives throughout, so that a leak would show.
			if !r.elects {
				p = r.replicas[0]
			}
			p.Kill()
			p.Controller = p.Launch(p.flags...)
		}},
	}
	chosen := pick(r, faults...)
	begun.name = fmt.Sprintf("FAULT on replica %d, for %d actions: %s (%s, east=%t, long=%t)",
		index, begun.untilAction-r.actions, chosen.name, resource, inEast, !begun.untilTime.IsZero())
	r.faultLog = append(r.faultLog, entry{time.Now(), begun.name})
	chosen.begin()
	r.faults++
}

// mend ends the faults that it picks.
func (r *run) mend(picked func(fault) bool) {
	r.inForce = slices.DeleteFunc(r.inForce, func(f fault) bool {
		if !picked(f) {
			return false
		}
		f.end()
		return true
	})
}

func (r *run) freeze() (thaw func()) {
	r.second.Freeze()
	r.frozen = true
	return func() {
		r.second.Thaw()
		r.frozen = false
	}
}
