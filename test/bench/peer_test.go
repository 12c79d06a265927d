//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

// The defaults suit mittwald/kubernetes-replicator.
var (
	peerArgs = cmp.Or(os.Getenv("BENCH_PEER_ARGS"), "-kubeconfig=$KUBECONFIG -status-addr=$ADDRESS "+
		"-replicate-roles=false -replicate-role-bindings=false -replicate-service-accounts=false")
	// peerAnnotation takes a pattern of the namespaces to push to.
	peerAnnotation = cmp.Or(os.Getenv("BENCH_PEER_ANNOTATION"), "replicator.v1.mittwald.de/replicate-to")
)

func (s stage) startPeer(binary string) *Controller {
	r := s.As(Secret)
	address := cluster.FreeAddress()
	r.Binary = binary
	r.Role = UpstreamRole()
	link := r.LinkVia("", r.Account())
	args := strings.NewReplacer("$KUBECONFIG", link.Kubeconfig, "$ADDRESS", address).Replace(peerArgs)
	return link.Adopt(link.Command(strings.Fields(args)...), address)
}

// measurePeer makes one round, as a rate-limited peer takes minutes over each step.
func measurePeer(t *testing.T, binary string) {
	const n = 1000
	s := newStage(t, n)
	wide := s.observe("wide")
	other := s.observe("other")
	f := floor{s.bare(), make([]*Object, n)}
	createFloor := wide.time(n, 1, func() { f.create(payload(1, secretSize)) })
	updateFloor := wide.time(n, 2, func() { f.update(payload(2, secretSize)) })
	wide.time(n, gone, f.remove)
	report := func(work string, took, floor float64) {
		addRow(t, "Peer: "+work+" (one round)", figure(took, "s"), figure(floor, "s"),
			fmt.Sprintf("%.2f×", took/floor), "", "")
	}
	// From here on the peer only waits, so other work may share the machine.
	t.Parallel()

	c := s.startPeer(binary)
	s.Create("vault/other", payload(0, secretSize), Note(peerAnnotation, "app"))
	other.await(1, 0)
	created := wide.time(n, 1, func() { s.Create("vault/wide", payload(1, secretSize), Note(peerAnnotation, tenants)) })
	report("create in 1,000 namespaces", created, createFloor)
	took, updated := s.interrupt(wide, other, n, 2, func() { s.Change("vault/other", payload(2, secretSize)) })
	report("update in 1,000 namespaces", updated, updateFloor)
	report("another source's change, beside that fan-out", took, updated)
	c.Kill()

	s.Delete("vault/wide")
	Each(s.Rig, n, func(i int) { s.Delete(fmt.Sprintf("t-%d/wide", i)) })
	s.addUnrelated(0, 10_000)
	c = s.startPeer(binary)
	s.Change("vault/other", payload(3, secretSize))
	other.await(1, 3)
	time.Sleep(5 * time.Second) // It may mirror before its caches are full.
	addRow(t, "Peer: peak RSS, 10,000 unrelated 10 KiB Secrets (one round)", figure(c.PeakMiB(), "MiB"), "", "", "", "")
}
