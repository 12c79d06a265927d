package model

import (
	"fmt"
	"net/http"
	"time"

	"github.com/reflector/reflector/test/cluster"
	"github.com/reflector/reflector/test/faultproxy"
	. "github.com/reflector/reflector/test/rig"
)

// replica is one controller, through all its restarts, behind a proxy of its own.
type replica struct {
	*Controller
	flags    []string
	profiles string
}

func (r *run) newReplica() *replica {
	p := &replica{profiles: cluster.FreeAddress()}
	p.flags = []string{"--watch-timeout=1s", "--stale-after=8s", "--resync-period=2s", "--pprof-listen=" + p.profiles}
	if r.elects {
		p.flags = append(p.flags, "--leader-elect")
	}
	p.Controller = r.Start(p.flags...)
	return p
}

// strike begins a random fault.
func (r *run) strike() {
	index, due := r.IntN(len(r.replicas)), r.actions+1+r.IntN(30)
	p, resource := r.replicas[index], pick(r, "secrets", "secrets", "configmaps", "namespaces", "namespaces")
	watches, all := faultproxy.Watches(resource), faultproxy.Resource(resource)
	inject := func(match faultproxy.Match, fault faultproxy.Fault) func() {
		return func() { r.mends[due] = append(r.mends[due], p.Proxy.Inject(match, fault)) }
	}
	lag, lost := time.Duration(100+r.IntN(1500))*time.Millisecond, pick(r, r.names...)
	if resource == "namespaces" {
		lost = "n-"
	}
	faults := []struct {
		name  string
		begin func()
	}{
		{"the watch lags", inject(watches, faultproxy.Lag(lag))},
		{"the watch lags", inject(watches, faultproxy.Lag(lag))},
		{"the watch is silent", inject(watches, faultproxy.Silence)},
		{"an event is lost", inject(watches, faultproxy.Lose(lost))},
		{"an event is lost", inject(watches, faultproxy.Lose(lost))},
		{"the watch breaks", inject(watches, pick(r, faultproxy.Abort, faultproxy.Garble, faultproxy.Expire))},
		{"requests fail", inject(all, faultproxy.Answer(pick(r, http.StatusTooManyRequests, http.StatusServiceUnavailable), r.IntN(2)))},
		{"writes fail", inject(faultproxy.Writes, faultproxy.Answer(pick(r, http.StatusInternalServerError, http.StatusForbidden), 0))},
		{"requests hang", inject(pick(r, all, faultproxy.Resource("leases")), faultproxy.Hang)},
		{"requests are held", func() {
			release := make(chan struct{})
			inject(all, faultproxy.Hold(release))()
			r.mends[due] = append(r.mends[due], func() { close(release) })
		}},
		{"connections are lost", pick(r, p.Proxy.ResetConnections, p.Proxy.ResetConnections, p.Proxy.DropConnections)},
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
	r.note("FAULT on replica %d, for %d actions: %s (%s)", index, due-r.actions, fault.name, resource)
	fault.begin()
	r.faults++
}

func (r *run) mend(due int) {
	for _, end := range r.mends[due] {
		end()
	}
	delete(r.mends, due)
}

// loseChange hides a new source from every replica. In mid-round, a later change would make up for it.
func (r *run) loseChange() {
	name := fmt.Sprint("lost-", r.actions)
	r.note("FAULT on both replicas: the event of %s is lost", name)
	for _, p := range r.replicas {
		p.AwaitReady()
		r.mends[r.actions+1] = append(r.mends[r.actions+1], p.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Lose(name)))
	}
	r.put(r.Rig, "make a source of", "default/"+name, Type("Opaque"), Value(name), PushedTo(`n-\d`))
	r.faults++
}
