package watch

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflector/reflector/internal/kube"
)

const (
	// probeTimeout is the life of a watch after a failure. On a quiet resource
	// only the end of a watch proves contact, so it should come soon.
	probeTimeout = time.Second
	// deadlineSlack is how late the server may be in ending a watch.
	deadlineSlack = 3 * time.Second
)

var errRestart = errors.New("the watch must resume from another version")

func (w *Watcher[T]) restartWatch() {
	if cancel := w.cancelWatch.Load(); cancel != nil {
		(*cancel)(errRestart)
	}
}

// watch follows one watch request to its end, and reports whether it got anywhere.
func (w *Watcher[T]) watch(ctx context.Context, justListed, probe bool) (progressed bool, err error) {
	life := w.settings.WatchTimeout.Truncate(time.Second)
	if probe {
		life = probeTimeout
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.cancelWatch.Store(&cancel)
	deadline := time.AfterFunc(life+deadlineSlack, func() { cancel(kube.ErrNoAnswer) })
	defer deadline.Stop()

	start, from := time.Now(), w.resumeFrom()
	stream, err := w.source.Watch(ctx, metav1.ListOptions{
		ResourceVersion: from.String(), FieldSelector: w.source.FieldSelector,
		AllowWatchBookmarks: true, TimeoutSeconds: new(int64(life.Seconds())),
	})
	if err == nil {
		defer stream.Stop()
		if justListed && ctx.Err() == nil {
			w.contact()
		}
		progressed, err = w.consume(stream, from)
	}

	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errRestart):
		return true, nil
	case errors.Is(cause, kube.ErrNoAnswer):
		w.source.Conn.Cut()
		err = cause
	case cause != nil:
		return progressed, cause
	case err != nil:
	case time.Since(start) >= life:
		w.contact()
		return true, nil
	case progressed:
		// The server drops a watcher that falls behind a burst, without an error.
		return true, nil
	default:
		err = kube.ErrEndedEarly
	}
	return progressed, kube.Explain("watch", w.source.Resource, err)
}

func (w *Watcher[T]) consume(stream watch.Interface, from version) (progressed bool, err error) {
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			if status, ok := event.Object.(*metav1.Status); ok {
				return progressed, &apierrors.StatusError{ErrStatus: *status}
			}
			return progressed, errors.New("an error event without a status")
		}
		key, v, err := identify(event.Object)
		if err != nil {
			return progressed, err
		}
		switch event.Type {
		case watch.Bookmark:
			w.bookmark(v)
		case watch.Deleted:
			w.event(key, v, nil)
		default:
			value := w.at(key, v)
			if value == nil {
				value = w.source.Shrink(event.Object)
			}
			w.event(key, v, value)
		}
		progressed = progressed || v > from
		w.contact()
	}
	return progressed, nil
}
