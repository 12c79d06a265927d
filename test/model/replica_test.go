package model

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const (
	// At least manyMirrors of one source's are held for holdTime.
	manyMirrors = 4
	holdTime    = time.Second
)

// replica is one controller, through all its restarts, with a proxy of its own before each cluster.
type replica struct {
	*Controller
	east         *Link
	flags        []string
	profiles     string
	hasLostEvent bool
}

func (r *run) newReplica(hub *Rig) *replica {
	p := &replica{east: r.east.Link(), profiles: cluster.FreeAddress()}
	clusters := filepath.Join(r.t.TempDir(), "clusters")
	hub.WriteClusters(clusters, map[string]*Link{r.east.name: p.east})
	p.flags = []string{
		"--watch-timeout=2s", "--stale-after=8s",
		"--resync-period=" + pick2(r.resyncs, "4s", "100h"), fmt.Sprint("--leader-elect=", r.elects),
		"--delete-grace=100ms", fmt.Sprint("--mass-delete-grace=", holdTime),
		fmt.Sprint("--mass-delete-threshold=", manyMirrors), "--attach-pull-secrets",
		"--clusters-kubeconfig=" + clusters, "--cluster-name=hub", "--source-namespaces=*", "--pprof-listen=" + p.profiles,
	}
	p.Controller = hub.Start(p.flags...)
	return p
}

func (p *replica) writesSince(t time.Time) []faultproxy.Request {
	since := faultproxy.Since(t)
	return slices.Concat(p.Proxy.Requests(faultproxy.Writes.And(since)),
		p.east.Proxy.Requests(faultproxy.Writes.And(since)),
		p.Proxy.Requests(faultproxy.Verb("patch").And(faultproxy.Resource("serviceaccounts")).And(since)))
}

func (p *replica) heapMiB(r *run) float64 {
	profiler := *p.Controller
	profiler.Address = p.profiles
	profile := profiler.AwaitStatus("/debug/pprof/heap?gc=1&debug=1", http.StatusOK)
	bytes, err := strconv.ParseFloat(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile)[1], 64)
	r.hub.Must(err)
	return bytes / (1 << 20)
}
