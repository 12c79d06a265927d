package mirror

import (
	"context"
	"log/slog"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// settleTime lets a fan-out finish, so that its problems come as one Warning.
const settleTime = 400 * time.Millisecond

// reporter warns of each problem once, in the log and as an Event, for as long as it lasts.
type reporter struct {
	store  *store.Store
	ledger *ledger
	events *eventSink
	log    *slog.Logger
	// told holds the logged problems of each object, and whether each has its Event.
	told map[rules.Key]map[plan.Warning]bool
}

func newReporter(s *store.Store, l *ledger, events *eventSink, log *slog.Logger) *reporter {
	return &reporter{store: s, ledger: l, events: events, log: log, told: map[rules.Key]map[plan.Warning]bool{}}
}

func (r *reporter) run(ctx context.Context, renewal time.Duration) {
	for pause, renewed := settleTime/2, time.Now(); kube.Sleep(ctx, pause); {
		pause = settleTime / 2
		if time.Since(renewed) >= renewal {
			renewed = time.Now()
			r.renew()
		}
		if !r.flush(ctx, settleTime) {
			pause = kube.MaxBackoff
		}
	}
}

// renew has every Event sent again, as the API server drops one after an hour.
func (r *reporter) renew() {
	for key, warnings := range r.told {
		for w := range warnings {
			warnings[w] = false
		}
		r.ledger.touch(key)
	}
}

// flush reports false if the API server is in trouble. What is left is then kept for later.
func (r *reporter) flush(ctx context.Context, quiet time.Duration) (ok bool) {
	ok = true
	for _, key := range r.ledger.takeTouched(quiet) {
		if ok = r.report(ctx, key, ok); !ok {
			r.ledger.touch(key)
		}
	}
	return ok
}

func (r *reporter) report(ctx context.Context, key rules.Key, send bool) (ok bool) {
	before, told := r.told[key], map[plan.Warning]bool{}
	delete(r.told, key)
	for _, w := range plan.Warnings(r.store, key, r.ledger.concerning(key)) {
		sent, logged := before[w]
		if !logged {
			r.log.Warn(w.Message, "reason", string(w.Reason), "kind", w.Kind.Singular(), "object", w.Key.String())
		}
		if !sent && send {
			send = r.events.warn(ctx, w)
			sent = send
		}
		told[w] = sent
		r.told[key] = told
	}
	return send
}
