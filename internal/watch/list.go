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

const (
	pageSize = 500
	// listPatience is how long ListSince waits on a list that another caller began.
	listPatience = 2 * time.Second
)

// ErrListSlow means that another caller's list is taking long. Try again later.
var ErrListSlow = errors.New("a list is still in progress")

// ListSince makes sure that the cache holds a consistent list begun after t.
// Callers share one list where they can.
func (w *Watcher[T]) ListSince(ctx context.Context, t time.Time) error {
	if w.listedSince(t) {
		return nil
	}
	select {
	case w.listing <- struct{}{}:
	case <-time.After(listPatience):
		return ErrListSlow
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-w.listing }()
	if w.listedSince(t) {
		return nil
	}
	return w.list(ctx, false, func() {})
}

func (w *Watcher[T]) listedSince(t time.Time) bool {
	began := w.listBegan.Load()
	return began != nil && !began.Before(t)
}

// relist lists, whatever other callers have done. With audit, it keeps what
// the list changed as suspects.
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
	from := w.beginList()
	defer w.endList()

	l := listing[T]{items: make(map[Key]item[T], w.Len())}
	for options := (metav1.ListOptions{Limit: pageSize, FieldSelector: w.source.FieldSelector}); ; {
		beforePage()
		page, err := kube.Call(ctx, w.source.Conn, "list", w.source.Resource, func(ctx context.Context) (List, error) {
			return w.source.List(ctx, options)
		})
		if w.absent(err) {
			w.listAbsent(began, err)
			return nil
		}
		if err != nil {
			return err
		}
		l.version = parseVersion(page.GetResourceVersion())
		l.rewound = l.version < from
		l.audit = audit || l.rewound
		if err := meta.EachListItem(page, func(o runtime.Object) error { return w.collect(&l, o) }); err != nil {
			return kube.Explain("list", w.source.Resource, err)
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			break
		}
	}

	first := w.swap(l)
	w.unlisted.Store(false)
	w.listBegan.Store(&began)
	if l.rewound {
		w.restartWatch()
		w.countRepairs()
	}
	if first || audit {
		w.source.OnList(first)
	}
	return nil
}

func (w *Watcher[T]) collect(l *listing[T], o runtime.Object) error {
	key, v, err := identify(o)
	if err != nil {
		return err
	}
	value := w.at(key, v)
	if value == nil || l.rewound {
		value = w.source.Shrink(o)
	}
	l.items[key] = item[T]{value: value, version: v}
	return nil
}

func identify(o runtime.Object) (Key, version, error) {
	object, err := meta.Accessor(o)
	if err != nil {
		return Key{}, 0, err
	}
	return Key{Namespace: object.GetNamespace(), Name: object.GetName()}, parseVersion(object.GetResourceVersion()), nil
}

type listing[T any] struct {
	items   map[Key]item[T]
	version version
	// rewound is set when etcd was restored. Versions are then handed out a
	// second time, so an equal one proves nothing.
	rewound bool
	audit   bool
}

func (c *Cache[T]) beginList() version {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moved = map[Key]version{}
	return c.version
}

func (c *Cache[T]) endList() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moved = nil
}

// swap makes the cache match a list, and reports whether it was the first.
func (c *Cache[T]) swap(l listing[T]) (first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	moved := c.moved
	c.moved = nil
	if l.audit {
		c.suspects = map[Key]struct{}{}
	}
	for key, old := range c.items {
		if _, listed := l.items[key]; !listed && moved[key] <= l.version {
			// The watch may never show it: a field selector can hide it.
			if l.audit && !old.unwatched {
				c.suspects[key] = struct{}{}
			}
			c.set(key, item[T]{version: l.version})
		}
	}
	for key, it := range l.items {
		differs := c.items[key].version != it.version
		if moved[key] > l.version || !differs && !l.rewound {
			continue
		}
		if l.audit && differs {
			c.suspects[key] = struct{}{}
		}
		c.set(key, it)
	}
	for ticket := range c.tickets {
		ticket.floor = max(ticket.floor, l.version)
	}
	if l.rewound || l.version > c.version {
		c.version = l.version
	}
	first, c.synced = !c.synced, true
	return first
}

// takeSuspects counts the changes that only the last resync found.
func (c *Cache[T]) takeSuspects() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := len(c.suspects)
	c.suspects = nil
	return n
}
