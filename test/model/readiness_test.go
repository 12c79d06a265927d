//go:build chart

package model

import (
	"net/http"
	"regexp"
	"strconv"
	"time"
)

const probeInterval = time.Second

var revisionPattern = regexp.MustCompile(`reflector_watcher_revision\{resource="(\w+)"\} (\S+)`)

// probeReadiness compares how far each ready replica's watchers have come with what the hub held staleAfter ago.
func (r *run) probeReadiness() {
	if time.Since(r.lastProbe) < probeInterval {
		return
	}
	r.lastProbe = time.Now()
	for index, p := range r.replicas {
		asked := time.Now()
		if status, _ := p.Get("/readyz"); status != http.StatusOK {
			continue
		}
		_, metrics := p.Get("/metrics")
		r.checked[readyProbes]++
		for _, match := range revisionPattern.FindAllStringSubmatch(metrics, -1) {
			resource := match[1]
			reached, err := strconv.ParseFloat(match[2], 64)
			r.hub.Must(err)
			if due := r.hub.feed.revisionAt(resource, asked.Add(-staleAfter)); int(reached) < due {
				r.t.Fatalf("BROKEN: %s\nat %s, replica %d was ready with %s at revision %.0f, and not %d\n%v",
					readyIsFresh, asked.UTC().Format(time.StampMilli), index, resource, reached, due, r.inForce)
			}
		}
	}
}
