// Package report tells users how the mirrors stand: in metrics, in the log, and as
// Events. It only listens. Nothing that the controller does depends on it.
package report

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// settleTime lets a fan-out finish, so that its problems come as one Warning.
const settleTime = 400 * time.Millisecond

// Config says where reports go.
type Config struct {
	Registry prometheus.Registerer
	Log      *slog.Logger
	// EventRenewal is how often the Event of a lasting problem is sent again.
	EventRenewal time.Duration
}

// Sinks are the metrics, the log and the client for Events. They last as long as the process.
type Sinks struct {
	store   *store.Store
	config  Config
	metrics *metrics
	events  *eventClient
	// active is nil unless this replica writes.
	active atomic.Pointer[Reporter]
}

// NewSinks registers the metrics.
func NewSinks(cluster *kube.Cluster, s *store.Store, config Config) (*Sinks, error) {
	events, err := newEventClient(cluster, s.Scope(), config.Log)
	if err != nil {
		return nil, err
	}
	sinks := &Sinks{store: s, config: config, events: events}
	sinks.metrics = newMetrics(config.Registry, sinks)
	return sinks, nil
}

// Reporter takes the news of one run of the controller.
type Reporter struct {
	*Sinks
	tracker *statusTracker
	news    announcements
	outbox  *outbox
	// warned holds the logged Warnings of each subject. Only Run uses it.
	warned map[rules.Ref][]plan.Warning
	// publishing counts what publish has in hand, on its way to the outbox.
	publishing atomic.Int64
}

// Begin returns a reporter that knows nothing yet. The metrics follow it until its Run returns.
func (s *Sinks) Begin() *Reporter {
	r := &Reporter{Sinks: s, tracker: newStatusTracker(), outbox: newOutbox(s.events.send), warned: map[rules.Ref][]plan.Warning{}}
	r.news.openness = map[rules.Ref]rules.Openness{}
	s.active.Store(r)
	return r
}

// Run logs and sends Events until the context ends.
func (r *Reporter) Run(ctx context.Context) {
	defer r.active.Store(nil)
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() { r.outbox.run(ctx) })

	for renewed := time.Now(); kube.Sleep(ctx, settleTime/2); {
		r.publish(settleTime)
		if time.Since(renewed) >= r.config.EventRenewal {
			// The API server drops an Event after an hour.
			renewed = time.Now()
			for _, warnings := range r.warned {
				r.outbox.renew(warnings)
			}
			r.forgetDeletedSources()
		}
	}
}

// Flush logs what is left after Run, and sends its Events until the context ends.
func (r *Reporter) Flush(ctx context.Context) {
	r.publish(0)
	r.outbox.drain(ctx)
}

// publish reports on whatever has been quiet for the given time.
func (r *Reporter) publish(quiet time.Duration) {
	r.publishing.Store(r.gathered())
	defer r.publishing.Store(0)
	r.publishNews(quiet == 0)
	for _, subject := range r.tracker.takeTouched(quiet) {
		if subject.Cluster == "" {
			r.warn(subject, plan.Warnings(r.store.World(), subject, r.tracker.concerning(subject)))
		}
	}
}

// gathered counts the objects that wait for a quiet moment, and may then get an Event.
func (r *Reporter) gathered() int64 { return int64(r.tracker.countTouched() + r.news.countUntold()) }

// backlog is zero only if every Event has been sent. It counts the stages in the order that an Event passes them.
func (r *Reporter) backlog() int64 {
	return r.gathered() + r.publishing.Load() + int64(r.outbox.unsent())
}

// warn tells of each problem once, for as long as it lasts.
func (r *Reporter) warn(subject rules.Ref, warnings []plan.Warning) {
	before := r.warned[subject]
	for _, w := range before {
		if !slices.Contains(warnings, w) {
			r.outbox.withdraw(w)
		}
	}
	for _, w := range warnings {
		if !slices.Contains(before, w) {
			r.tell(w)
		}
	}
	if r.warned[subject] = warnings; warnings == nil {
		delete(r.warned, subject)
	}
}

func (r *Reporter) tell(w plan.Warning) {
	r.config.Log.Warn(w.Message(), "reason", string(w.Reason), "kind", w.Ref.Kind.Singular(), "object", w.Ref.Path())
	r.outbox.add(w)
}

// Changed takes the news that a source has changed, for its mirrors in one cluster.
func (r *Reporter) Changed(cluster string, source rules.Ref) {
	r.tracker.noteChange(sourceIn{cluster, source})
}

// Queued takes the mirrors in one cluster that a look at a source or a namespace has queued.
func (r *Reporter) Queued(cluster string, subject rules.Ref, mirrors []rules.Ref) {
	r.tracker.expect(sourceIn{cluster, subject}, mirrors)
}

// ForgetCluster drops the mirrors of a cluster that is no longer looked at.
func (r *Reporter) ForgetCluster(cluster string) { r.tracker.forgetCluster(cluster) }

// Record takes how a mirror stands after a turn.
func (r *Reporter) Record(d plan.Decision) {
	r.tracker.record(d.Mirror, d.Statuses())
	r.tracker.setHeld(d.Mirror, d.Held == plan.ForGrace || d.Held == plan.ForMassDelete)
}

// Retrying takes a mirror whose turn ended with nothing decided.
func (r *Reporter) Retrying(mirror rules.Ref) { r.tracker.retrying(mirror) }

// Wrote takes a write that succeeded, and when its turn began.
func (r *Reporter) Wrote(d plan.Decision, began time.Time) {
	if d.Account == nil && d.Mirror.Cluster == "" {
		r.metrics.propagation.Observe(time.Since(r.tracker.pendingSince(d.Mirror, began)).Seconds())
	}
	r.news.wrote(d)
	if log := r.config.Log; log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug("wrote a mirror", "kind", d.Mirror.Kind.Singular(), "action", string(d.Action), "mirror", d.Mirror.Path(), "source", d.Source.Path())
	}
}
