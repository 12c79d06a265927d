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
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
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

// Sinks are the metrics, the log and the client for Events. Sinks last as long as the process.
type Sinks struct {
	clusters *clusters.Set
	config   Config
	metrics  *metrics
	events   *eventClient
	// active is nil unless this replica writes.
	active atomic.Pointer[Reporter]
}

// NewSinks registers the metrics.
func NewSinks(hub *kube.Cluster, set *clusters.Set, c Config) (*Sinks, error) {
	events, err := newEventClient(hub, set.Hub.Scope(), c.Log)
	if err != nil {
		return nil, err
	}
	sinks := &Sinks{clusters: set, config: c, events: events}
	sinks.metrics = newMetrics(c.Registry, sinks)
	return sinks, nil
}

// Reporter takes the news of one run of the controller.
type Reporter struct {
	*Sinks
	tracker *statusTracker
	held    *heldChanges
	waiting waitingMirrors
	news    announcements
	outbox  *outbox
	// warned holds the logged Warnings of each subject. Only Run and Flush change it, and they do so under mu.
	mu     sync.Mutex
	warned map[object.Ref][]plan.Warning
	// checking is the subject whose Warnings are being worked out, perhaps from an older view than a worker has.
	checking object.Ref
	// publishing counts what publish has in hand, on its way to the outbox.
	publishing atomic.Int64
}

// Begin returns a reporter that knows nothing yet. The metrics follow it until its Run returns.
func (s *Sinks) Begin() *Reporter {
	r := &Reporter{
		Sinks:   s,
		tracker: newStatusTracker(),
		held:    newHeldChanges(),
		outbox:  newOutbox(s.events.send),
		warned:  map[object.Ref][]plan.Warning{},
	}
	r.news.openness = map[object.Ref]rules.Openness{}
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
		r.outbox.prune(func(w plan.Warning) bool { return w.Effect == plan.Ended && !r.subjectExists(w) })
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
			r.warn(subject)
		}
	}
}

// gathered counts the objects that wait for a quiet moment, and may then get an Event.
func (r *Reporter) gathered() int64 { return int64(r.tracker.countTouched() + r.news.countUntold()) }

// backlog is zero only if every Event has been sent. It counts the stages in the order that an Event passes them.
func (r *Reporter) backlog() int64 {
	return r.gathered() + r.publishing.Load() + int64(r.outbox.unsent())
}

func (r *Reporter) warningsOf(subject object.Ref) []plan.Warning {
	return plan.Warnings(r.clusters.Hub.World(), subject, r.tracker.concerning(subject))
}

// warn tells of each problem once, for as long as the problem lasts.
func (r *Reporter) warn(subject object.Ref) {
	r.mu.Lock()
	r.checking = subject
	r.mu.Unlock()
	// This may parse large lists, so no worker must wait for it.
	warnings := r.warningsOf(subject)

	r.mu.Lock()
	r.checking = object.Ref{}
	before := r.warned[subject]
	if len(warnings) == 0 {
		delete(r.warned, subject)
	} else {
		r.warned[subject] = warnings
	}
	r.mu.Unlock()

	for _, w := range before {
		if !slices.Contains(warnings, w) {
			r.takeBack(w)
		}
	}
	for _, w := range warnings {
		if !slices.Contains(before, w) {
			r.tell(w)
		}
	}
}

// hasNews reports whether the subject's Warnings differ from the ones that users have been told of.
func (r *Reporter) hasNews(subject object.Ref) bool {
	if subject.Cluster != "" {
		return false
	}
	warnings := r.warningsOf(subject)
	r.mu.Lock()
	defer r.mu.Unlock()
	return subject == r.checking || !slices.Equal(warnings, r.warned[subject])
}

func (r *Reporter) tell(w plan.Warning) {
	log := r.config.Log.With("reason", string(w.Reason), "kind", w.Ref.Kind.Singular(), "object", w.Ref.Path())
	if eventType(w) == corev1.EventTypeNormal {
		log.Info(w.Message())
	} else {
		log.Warn(w.Message())
	}
	r.outbox.withdraw(ended(w))
	r.outbox.add(w)
}

// takeBack is for a problem that is over. Its Event lives on for an hour, and must not say that it blocks a mirror.
func (r *Reporter) takeBack(w plan.Warning) {
	r.outbox.withdraw(w)
	if w.Effect == plan.Blocks && r.subjectExists(w) {
		r.outbox.renew([]plan.Warning{ended(w)})
	}
}

func (r *Reporter) subjectExists(w plan.Warning) bool {
	subject, _ := r.clusters.Hub.Object(w.Ref)
	return subject != nil && subject.UID == w.UID
}

func ended(w plan.Warning) plan.Warning {
	w.Effect = plan.Ended
	return w
}

// Changed takes the news that a source has changed, for its mirrors in one cluster.
func (r *Reporter) Changed(cluster string, source object.Ref) {
	r.tracker.noteChange(sourceIn{cluster, source})
}

// Queued takes the mirrors in one cluster that a look at a source or a namespace has queued.
func (r *Reporter) Queued(cluster string, subject object.Ref, mirrors []object.Ref) {
	changed := r.tracker.expect(sourceIn{cluster, subject}, mirrors)
	// Most routine looks find nothing. Those must not count as pending Events, or every resync would look like a backlog.
	if !changed && r.hasNews(subject) {
		r.tracker.touchOnce(subject)
	}
}

// ForgetCluster drops the mirrors of a cluster that is no longer looked at.
func (r *Reporter) ForgetCluster(cluster string) {
	r.tracker.forgetCluster(cluster)
	r.held.forgetCluster(cluster)
	r.waiting.forgetCluster(cluster)
}

// Record takes how an object stands after a turn. Its own status, if it has one, comes first.
func (r *Reporter) Record(ref object.Ref, statuses []plan.Status) { r.tracker.record(ref, statuses) }

// Retrying takes a mirror whose turn ended with nothing decided.
func (r *Reporter) Retrying(mirror object.Ref) { r.tracker.retrying(mirror) }

// Wrote takes a write to a mirror that succeeded, and when its turn began.
func (r *Reporter) Wrote(d plan.Decision, began time.Time) {
	if d.Mirror.Cluster == "" && !d.MarksOnly() {
		r.metrics.propagation.Observe(time.Since(r.tracker.pendingSince(d.Mirror, began)).Seconds())
	}
	r.news.wrote(d)
	r.logWrite(d.Status, d.Action)
}

// Patched takes a write to a ServiceAccount that succeeded.
func (r *Reporter) Patched(account plan.Status) {
	r.news.patched(account)
	r.logWrite(account, plan.Update)
}

func (r *Reporter) logWrite(s plan.Status, action plan.Action) {
	if !r.config.Log.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	r.config.Log.Debug("wrote a mirror",
		"kind", s.Mirror.Kind.Singular(), "action", string(action), "mirror", s.Mirror.Path(), "source", s.Source.Path())
}
