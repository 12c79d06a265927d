package model

import (
	"net/http"
	"time"

	"github.com/reflector/reflector/test/harness/faultproxy"
)

// strike begins a random fault.
func (r *run) strike() {
	index := r.IntN(len(r.replicas))
	due := r.actions + 1 + r.IntN(30)
	inEast := r.IntN(4) == 0
	p := r.replicas[index]
	resource := pick(r, "secrets", "secrets", "secrets", "configmaps", "namespaces", "namespaces", "serviceaccounts")
	proxy := pick2(inEast, p.east.Proxy, p.Proxy)
	watches := faultproxy.Watches(resource)
	all := faultproxy.Resource(resource)
	until := func(end func()) { r.mends[due] = append(r.mends[due], end) }
	inject := func(match faultproxy.Match, fault faultproxy.Fault) func() {
		return func() { until(proxy.Inject(match, fault)) }
	}
	lag := time.Duration(100+r.IntN(1500)) * time.Millisecond
	lost := pick(r, r.names...)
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
	fault := pick(r, faults...)
	r.note("FAULT on replica %d, for %d actions: %s (%s, east=%t)", index, due-r.actions, fault.name, resource, inEast)
	fault.begin()
	r.faults++
}

func (r *run) mend(due int) {
	for _, end := range r.mends[due] {
		end()
	}
	delete(r.mends, due)
}

func (r *run) freeze() (thaw func()) {
	r.second.Freeze()
	r.frozen = true
	return func() {
		r.second.Thaw()
		r.frozen = false
	}
}
