//go:build chart

package model

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

// The shorter clock. Below this staleAfter, watches would be too short for the proof by revision.
const (
	staleAfter  = 16 * time.Second
	deleteGrace = 2 * time.Second
)

// replica is one controller, through all its restarts, with a proxy of its own before each cluster.
type replica struct {
	*Controller
	east *Link
	// scope has the flags that the commands take too, and flags has all of the controller's.
	scope, flags []string
	profiles     string
	hasLostEvent bool
}

func (r *run) newReplica(hub *Rig, account Account, eastToken string) *replica {
	p := &replica{east: r.east.Link(), profiles: cluster.FreeAddress()}
	p.east.WriteToken(eastToken)
	clusters := filepath.Join(r.t.TempDir(), "clusters")
	hub.WriteClusters(clusters, map[string]*Link{r.east.name: p.east})
	p.scope = []string{
		"--attach-pull-secrets", "--clusters-kubeconfig=" + clusters, "--cluster-name=hub",
		"--source-namespaces=" + sourceNamespaces, fmt.Sprint("--delete-grace=", deleteGrace),
	}
	p.flags = append([]string{
		fmt.Sprint("--stale-after=", staleAfter), "--resync-period=" + pick2(r.resyncs, "8s", "100h"),
		fmt.Sprint("--leader-elect=", r.elects), "--pprof-listen=" + p.profiles,
	}, p.scope...)
	p.Controller = hub.LinkVia("127.0.0.1:0", account).Start(p.flags...)
	return p
}

func (p *replica) heapMiB(r *run) float64 {
	profiler := *p.Controller
	profiler.Address = p.profiles
	profile := profiler.AwaitStatus("/debug/pprof/heap?gc=1&debug=1", http.StatusOK)
	bytes, err := strconv.ParseFloat(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile)[1], 64)
	r.hub.Must(err)
	return bytes / (1 << 20)
}
