package watch

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/kube"
)

// listPatience is how long ListSince waits on a list that another caller began.
const listPatience = 2 * time.Second

// A page that runs out of time, or passes maxPageBytes, makes the next ones smaller
// by pageFactor. After pagesToGrow in a row, they grow again.
const (
	largestPage  = 500
	smallestPage = 4
	pageFactor   = 5
	pagesToGrow  = 20
	// maxPageBytes bounds memory: a page is held several times over while it is decoded.
	maxPageBytes = 3 << 20
)

// After either of these, try again later.
var (
	errListSlow   = errors.New("another caller's list is still in progress")
	errListPaused = errors.New("the last list was too recent for another")
)

// ListSince makes sure that the cache holds a consistent list begun after t.
// Callers share one list where they can.
func (w *Watcher[T]) ListSince(ctx context.Context, t time.Time) error {
	return w.ListSparingly(ctx, t, 0)
}

// ListSparingly is ListSince, but fails rather than begin a list within the pause after the last that it made.
func (w *Watcher[T]) ListSparingly(ctx context.Context, t time.Time, pause time.Duration) error {
	if w.listedSince(t) {
		return nil
	}
	select {
	case w.listing <- struct{}{}:
	case <-time.After(listPatience):
		return errListSlow
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-w.listing }()
	if w.listedSince(t) {
		return nil
	}
	if time.Since(w.listedOnDemand) < pause {
		return errListPaused
	}
	defer func() { w.listedOnDemand = time.Now() }()
	return w.list(ctx, false, func() {})
}

func (w *Watcher[T]) listedSince(t time.Time) bool {
	began := w.listBegan.Load()
	return began != nil && !began.Before(t)
}

// relist lists, whatever other callers have done. With audit, it keeps what
// the list changed, to see whether the watch still delivers it.
func (w *Watcher[T]) relist(ctx context.Context, audit bool, beforePage func()) error {
	select {
	case w.listing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-w.listing }()
	return w.list(ctx, audit, beforePage)
}

// list shrinks each page as it comes, and swaps the cache in one step. The
// watch carries on meanwhile.
func (w *Watcher[T]) list(ctx context.Context, audit bool, beforePage func()) error {
	began := time.Now()
	l, from := w.beginList()
	defer w.endList()

	err := w.eachPage(ctx, beforePage, func(page List) error {
		l.version = parseVersion(page.GetResourceVersion())
		l.rewound = l.version < from
		l.audit = audit || l.rewound
		return meta.EachListItem(page, func(o runtime.Object) error { return w.collect(&l, o) })
	})
	if w.absent(err) {
		w.listAbsent(began, err)
		return nil
	}
	if err != nil {
		return err
	}

	first, unnamed := w.swap(l)
	w.unlisted.Store(false)
	w.listBegan.Store(&began)
	if l.rewound {
		w.restartWatch()
		w.countUndelivered()
		w.countMissed()
	}
	if first || audit || unnamed {
		w.source.OnList(first)
	}
	w.publishPosition()
	return nil
}

// eachPage lists in pages that the server can finish in time. Up to Kubernetes
// 1.33 it fills a page by reading objects from etcd until enough pass the field
// selector, which among many Helm releases can take any time. So once a page has
// run out of time, lists go without the selector, and collect does its job.
func (w *Watcher[T]) eachPage(ctx context.Context, beforePage func(), visit func(List) error) error {
	mayGrow := true
	for next, pages := "", 1; ; pages++ {
		options := metav1.ListOptions{Limit: w.pageSize, Continue: next}
		if !w.slowPages {
			options.FieldSelector = w.source.FieldSelector
		}
		beforePage()
		pageCtx := ctx
		if w.pageSize > smallestPage {
			pageCtx = kube.WithMaxBytes(ctx, maxPageBytes)
		}
		page, err := w.listPage(pageCtx, w.source.Namespace, options)
		slow := kube.ClassOf(err) == kube.Timeout || kube.ClassOf(err) == kube.ServerError
		if (slow || errors.Is(err, kube.ErrTooLarge)) && w.pageSize > smallestPage {
			w.pageSize /= pageFactor
			w.slowPages = w.slowPages || slow
			mayGrow = false
			// A first page that times out may mean a server in trouble, so the caller backs off.
			if next != "" || !slow {
				continue
			}
		}
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return w.request("list").Explain(err)
		}
		next = page.GetContinue()
		if next == "" {
			return nil
		}
		if mayGrow && pages%pagesToGrow == 0 {
			w.pageSize = min(w.pageSize*pageFactor, largestPage)
			w.slowPages = w.slowPages && w.pageSize < largestPage
		}
	}
}

func (w *Watcher[T]) listPage(ctx context.Context, namespace string, options metav1.ListOptions) (List, error) {
	return kube.Call(ctx, w.source.Conn, w.request("list"), func(ctx context.Context) (List, error) {
		page, err := w.source.List(ctx, namespace, options)
		if err == nil && parseVersion(page.GetResourceVersion()) == 0 {
			err = kube.ErrWrongAnswer
		}
		return page, err
	})
}

func (w *Watcher[T]) collect(l *listing[T], o runtime.Object) error {
	key, v, err := identify(o)
	if err != nil || w.source.Unselected != nil && w.source.Unselected(o) {
		return err
	}
	value := w.at(key, v)
	if value == nil || l.rewound {
		value = w.source.Shrink(o)
	}
	l.table.put(key, item[T]{value: value, version: v})
	return nil
}

func identify(o runtime.Object) (Key, version, error) {
	object, err := meta.Accessor(o)
	if err != nil {
		return Key{}, 0, err
	}
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}, parseVersion(object.GetResourceVersion()), nil
}
