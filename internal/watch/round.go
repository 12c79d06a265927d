package watch

import (
	"cmp"
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflector/reflector/internal/kube"
)

// lateEnd is how late the server may be in ending a watch.
const lateEnd = 2 * time.Second

var errRestart = errors.New("the watch must resume from another version")

func (w *Watcher[T]) restartWatch() {
	if cancel := w.cancelWatch.Load(); cancel != nil {
		(*cancel)(errRestart)
	}
}

// round is one watch request. resume.go says where it starts.
type round struct {
	// from is the version that the request names. delivered is the last that the round has brought, or else start.
	from, start, delivered version
	// position, expected and read are the cache's, when the round began.
	position, expected version
	read               keyVersion
	// anchor is an earlier round's event that must come again. It is zero once it has.
	anchor keyVersion
	// followsOn is set if the round before ended on time.
	followsOn bool
	news      traffic
	// sent is when the request left for the server, and opened is when the server answered.
	sent, opened time.Time
}

// queued is how long the server took to answer.
func (r *round) queued() time.Duration { return r.opened.Sub(r.sent) }

// readTime is when etcd was read for a list. The list is taken to have queued as long as this round.
// The time of the answer would not do, as a change may be made while the answer is on its way.
func (r *round) readTime(sent, answered time.Time) time.Time {
	return sent.Add(min(r.queued(), answered.Sub(sent)))
}

func (r *round) progressed() bool { return r.delivered > r.start }

// watch follows one round to its end, and reports whether it got anywhere.
func (w *Watcher[T]) watch(ctx context.Context, justListed bool) (progressed bool, err error) {
	roundCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.cancelWatch.Store(&cancel)

	began := time.Now()
	r := &round{read: w.newestRead()}
	r.position, r.expected = w.progress()
	w.resume.begin(r, justListed)
	w.pruneTombstones(r.from)

	// The server's timer starts only once the request has left its queue, and so does ours.
	deadline := time.AfterFunc(w.source.Conn.Timeout(), func() { cancel(kube.ErrNoAnswer) })
	defer deadline.Stop()
	stream, err := w.open(roundCtx, r)
	if err == nil {
		deadline.Reset(w.roundLength + lateEnd)
		if justListed {
			w.prover.listed(r.readTime(*w.listBegan.Load(), began))
		}
		err = w.prover.roundOpened(ctx, r)
		if err == nil {
			err = w.consume(stream, r, deadline)
		}
		stream.Stop()
	}
	deadline.Stop()
	w.resume.end(r)

	switch cause := context.Cause(roundCtx); {
	case errors.Is(cause, errRestart):
		return true, nil
	case errors.Is(cause, kube.ErrNoAnswer):
		w.source.Conn.ReportHang()
		err = cause
	case cause != nil:
		return r.progressed(), cause
	case apierrors.IsResourceExpired(err) && w.resume.dropAnchor(r):
		return true, nil
	case err != nil:
	case time.Since(r.sent) >= w.roundLength && time.Since(r.opened) >= w.roundLength/2:
		w.resume.endedOnTime(r)
		err = cmp.Or(w.auditServer(ctx, r), w.prover.roundEnded(ctx, r))
		return err == nil, err
	case r.progressed():
		// The server drops a watcher that falls behind a burst, without an error.
		return true, nil
	default:
		err = kube.ErrEndedEarly
	}
	w.prover.roundFailed()
	if kube.ClassOf(err) != "" || errors.Is(err, errRewound) {
		return false, err // It is worded already.
	}
	return r.progressed(), w.request("watch").Explain(err)
}

// open sends the round's request, and times it from the moment that it has a connection.
// The search for one must not pass for the server's queue, which would excuse the slow answers of a frozen cache.
func (w *Watcher[T]) open(ctx context.Context, r *round) (watch.Interface, error) {
	var sent atomic.Pointer[time.Time]
	sent.Store(new(time.Now()))
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { sent.Store(new(time.Now())) },
	})
	stream, err := w.source.Watch(ctx, metav1.ListOptions{
		ResourceVersion: r.from.String(), FieldSelector: w.source.FieldSelector,
		AllowWatchBookmarks: true, TimeoutSeconds: new(int64(w.roundLength.Seconds())),
	})
	r.sent = *sent.Load()
	if err == nil {
		r.opened = time.Now()
	}
	return stream, err
}

// consume applies the events of a round, and the prover's answers, until the stream ends.
func (w *Watcher[T]) consume(stream watch.Interface, r *round, deadline *time.Timer) error {
	for {
		w.publishPosition()
		select {
		case answer := <-w.prover.answer():
			if err := w.prover.answered(answer); err != nil {
				return err
			}
		case event, open := <-stream.ResultChan():
			if !open {
				return nil
			}
			v, err := w.apply(event, r)
			if err != nil {
				return err
			}
			if v > r.delivered && time.Since(r.opened) > w.roundLength {
				deadline.Reset(lateEnd) // On a narrow link, the end comes only after all that the server has sent.
			}
			r.delivered = max(r.delivered, v)
			w.prover.delivered(v, event.Type == watch.Bookmark)
			if v <= r.position {
				w.countMissed()
			}
		}
	}
}

// apply puts an event into the cache, and returns its version.
func (w *Watcher[T]) apply(event watch.Event, r *round) (version, error) {
	if event.Type == watch.Error {
		if status, ok := event.Object.(*metav1.Status); ok {
			return 0, &apierrors.StatusError{ErrStatus: *status}
		}
		return 0, kube.ErrWrongAnswer
	}
	key, v, err := identify(event.Object)
	if err != nil || v == 0 {
		return 0, kube.ErrWrongAnswer
	}
	change := keyVersion{key: key, version: v}
	if r.skipsAnchor(change) {
		return 0, errRewound
	}
	if event.Type == watch.Bookmark {
		w.bookmark(v)
		return v, nil
	}

	wasBare := w.isBare(key)
	if event.Type == watch.Deleted {
		w.event(key, v, nil)
	} else {
		w.event(key, v, func() *T { return w.source.Shrink(event.Object) })
	}
	w.resume.note(r, change, sizeOf(event.Object), wasBare || w.isBare(key))
	return v, nil
}
