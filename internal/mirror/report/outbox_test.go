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
	"github.com/reflector/reflector/internal/mirror/rules"
)

func warning(reason rules.Reason, namespace, name string) plan.Warning {
	return plan.Warning{Ref: rules.Ref{Kind: rules.KindSecret, Namespace: namespace, Name: name}, Problem: rules.Problem{Reason: reason}}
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
		early, sameReason, ended := warning(rules.NameTaken, "vault", "early"), warning(rules.SourceUnavailable, "app", "early"), warning(rules.Cycle, "app", "ended")
		for _, w := range []plan.Warning{early, sameReason, ended} {
			o.add(w)
		}
		o.withdraw(ended)
		for i := range 5000 {
			o.add(warning(rules.SourceUnavailable, "tenant", fmt.Sprint(i)))
		}
		go o.run(t.Context())
		time.Sleep(time.Minute)
		late := warning(rules.SourceUnavailable, "tenant", "late")
		o.add(late)
		time.Sleep(time.Second)

		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, []bool{true, true, true, false}, []bool{sent[early], sent[sameReason], sent[late], sent[ended]})
		assert.InDelta(t, eventBurst+61*eventsPerSecond, len(sent), 2)
	})
}
