//go:build chart

package upgrade

// These tests run an earlier release beside today's, as a rolling update does.

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const elect = "--leader-elect"

func (s *site) theLease() *coordinationv1.Lease {
	found, err := s.Client.CoordinationV1().Leases("default").Get(s.Ctx(), "reflector", metav1.GetOptions{})
	s.Must(err)
	return found
}

// standBy starts a second pod, and checks that it leaves the Lease and a rotation to the leader.
func (s *site) standBy(rel release, round string) pod {
	s.t.Helper()
	standby := s.start(rel, elect)
	leases := faultproxy.Resource("leases")
	s.Until("the standby has read the Lease twice", func() bool {
		return standby.Proxy.Count(leases.And(faultproxy.Verb("get"))) > 1
	})
	s.rotate(round)
	require.Zero(s.t, standby.Proxy.Count(leases.And(faultproxy.Verb("create", "update"))))
	require.Empty(s.t, standby.writes())
	return standby
}

// awaitQuietLead checks that a new leader finds nothing to write.
func (s *site) awaitQuietLead(p pod) {
	s.t.Helper()
	p.AwaitMetric(1, "reflector_leader")
	s.settle(p)
	assert.Empty(s.t, p.writes())
}

func TestLeaseIsHandedOverBothWays(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		s := newSite(t, old)
		first := s.startOld(elect)
		made := s.theLease()

		t.Log("today's plan, which a user runs before the upgrade, reads the old leader's Lease")
		plan := s.LinkVia("", s.AccountFor("reader", ReadOnlyRole())).Run("plan")
		assert.Contains(t, plan.Stderr, "default/reflector")
		assert.Contains(t, plan.Stdout, "No change")

		t.Log("the upgrade")
		upgraded := s.standBy(today, "second")
		first.Stop()
		s.awaitQuietLead(upgraded)

		t.Log("a rollback")
		rolledBack := s.standBy(old, "third")
		upgraded.Stop()
		s.awaitQuietLead(rolledBack)

		t.Log("a second upgrade, in which the old leader dies with the Lease")
		last := s.standBy(today, "fourth")
		rolledBack.Kill()
		_, err := s.Client.CoordinationV1().Leases("default").Patch(s.Ctx(), made.Name, types.MergePatchType,
			[]byte(`{"spec":{"leaseDurationSeconds":1}}`), metav1.PatchOptions{}) // To spare the wait.
		s.Must(err)
		s.awaitQuietLead(last)

		assert.Equal(t, made.UID, s.theLease().UID)
		s.rotate("fifth")
		s.assertNoStrayMirror()
		s.deleteSources(last)
	})
}

// The chart has no election with rbac.enabled=false, or with leaderElection.enabled=false.
func TestTwoWritersComeToRest(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		s := newSite(t, old)
		const resync = "--resync-period=1s"
		pods := []pod{s.startOld(resync), s.start(today, resync)}
		awaitRest := func() (writes []string) {
			for _, p := range pods {
				p.AwaitResyncs(1)
			}
			pods[1].AwaitRetries()
			return slices.Concat(pods[0].writes(), pods[1].writes())
		}

		// Each pod writes a round while the other is held back, so that each must accept the other's marks.
		for i, round := range []string{"by-today", "by-old"} {
			release := make(chan struct{})
			end := pods[i].Proxy.Inject(faultproxy.Writes, faultproxy.Hold(release))
			s.rotate(round)
			end()
			close(release)
		}
		s.rotate("by-both")
		written := awaitRest()
		versions := s.versions()
		assert.Equal(t, written, awaitRest())
		assert.Equal(t, versions, s.versions())

		s.awaitMirrors()
		s.assertNoStrayMirror()
		pods[0].Stop()
		s.deleteSources(pods[1])
	})
}

// Where today shares less than the earlier release did, two writers undo each other's work. The changelog says so.
func TestTodaysRulesWinOnceTheOldWriterHasGone(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := lease(t)
		r.Create("vault/db", WithData(Data{"user": "alice", "password": "withheld"}), PushedTo("app"),
			Annotate("reflection-keys", "user"), Annotate("reflection-annotations", "true"), Note("copy", "withheld"))
		leaks := func(o *Object) bool { return o.Annotations["copy"] != "" }
		c := old.on(r).Start()
		r.AwaitThat("app/db", leaks)

		upgraded := r.Start()
		r.Until("the upgraded pod has had its write undone", func() bool { return len(upgraded.Writes()) > 1 })
		c.Stop()
		mirror := r.AwaitThat("app/db", func(o *Object) bool { return !leaks(o) })
		upgraded.Settle()
		r.Untouched(mirror)
		assert.Equal(t, Data{"user": "alice"}, mirror.Data)
	})
}
