package report

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

func warning(reason problem.Reason, namespace, name string) plan.Warning {
	return plan.Warning{
		Ref:     object.Ref{Kind: object.KindSecret, Namespace: namespace, Name: name},
		Problem: problem.Problem{Reason: reason},
	}
}

func TestFloodGoesOutAtABoundedRateAndBuriesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		sent := map[plan.Warning]bool{}
		o := newOutbox(func(_ context.Context, w plan.Warning) bool {
			mu.Lock()
			defer mu.Unlock()
			sent[w] = true
			return true
		})
		early := warning(problem.ReasonNameTaken, "vault", "early")
		sameReason := warning(problem.ReasonSourceUnavailable, "app", "early")
		ended := warning(problem.ReasonCycle, "app", "ended")
		for _, w := range []plan.Warning{early, sameReason, ended} {
			o.add(w)
		}
		o.withdraw(ended)
		for i := range 5000 {
			o.add(warning(problem.ReasonSourceUnavailable, "tenant", fmt.Sprint(i)))
		}
		go o.run(t.Context())
		time.Sleep(time.Minute)
		late := warning(problem.ReasonSourceUnavailable, "tenant", "late")
		o.add(late)
		time.Sleep(time.Second)

		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, []bool{true, true, true, false}, []bool{sent[early], sent[sameReason], sent[late], sent[ended]})
		assert.InDelta(t, eventBurst+61*eventsPerSecond, len(sent), 2)
	})
}

func TestEndlessFloodKeepsABoundedBacklog(t *testing.T) {
	o := newOutbox(nil)
	lasting := warning(problem.ReasonNameTaken, "vault", "lasting")
	o.add(lasting)
	deleted := warning(problem.ReasonMirrorsDeleted, "vault", "db")
	for i := range 5 * maxBacklog {
		deleted.Occurred = time.Unix(int64(i), 0)
		o.add(deleted)
		brief := warning(problem.ReasonNameTaken, "vault", fmt.Sprint(i))
		o.add(brief)
		o.withdraw(brief)
	}
	o.prune(func(plan.Warning) bool { return false })

	assert.LessOrEqual(t, o.unsent(), maxBacklog)
	assert.Contains(t, o.pending, lasting)
	assert.Contains(t, o.pending, deleted, "the newest")
	for _, reason := range []problem.Reason{lasting.Reason, deleted.Reason} {
		assert.LessOrEqual(t, len(*o.news.at(reason).at("vault")), 2*maxBacklog+1, reason)
	}
}

func TestPruningLeavesOnlyTheEventsThatAreStillOfUse(t *testing.T) {
	var sent []plan.Warning
	o := newOutbox(func(_ context.Context, w plan.Warning) bool {
		sent = append(sent, w)
		return true
	})
	lasting := warning(problem.ReasonNameTaken, "vault", "lasting")
	over := ended(warning(problem.ReasonNameTaken, "vault", "over"))
	o.add(lasting)
	o.renew([]plan.Warning{over})
	for _, reason := range []problem.Reason{problem.ReasonNameTaken, problem.ReasonCycle} {
		for _, namespace := range []string{"vault", "app"} {
			brief := warning(reason, namespace, "gone")
			o.add(brief)
			o.withdraw(brief)
			o.renew([]plan.Warning{ended(brief)})
		}
	}

	o.prune(func(w plan.Warning) bool { return w.Effect == plan.Ended && w.Ref.Name == "gone" })
	assert.Equal(t, []plan.Warning{over}, o.renewals)
	assert.Equal(t, []problem.Reason{lasting.Reason}, o.news.order)
	assert.Equal(t, []plan.Warning{lasting}, *o.news.at(lasting.Reason).at("vault"))
	o.drain(t.Context())
	assert.Equal(t, []plan.Warning{lasting, over}, sent)
}
