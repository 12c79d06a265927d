package queue

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

func newQueue(workers int) *Queue {
	return New("secrets", workers, NewMetrics(prometheus.NewRegistry()), slog.New(slog.DiscardHandler))
}

func mirror(namespace, source string) (Item, object.Ref) {
	ref := object.Ref{Kind: object.KindSecret, Namespace: namespace, Name: source}
	return Item{SyncMirror, ref}, ref.At("vault", source)
}

func status(code int) error {
	return kube.Request{Verb: "create"}.Explain(apierrors.NewGenericServerResponse(code, "", schema.GroupResource{},
		"", "", 1, false))
}

// cluster runs workers that write each mirror, with a server that the test scripts.
type cluster struct {
	*Queue
	requests atomic.Int64

	mu      sync.Mutex
	written map[Item]time.Time
	warned  map[string]bool
}

// simulate runs the test on a fake clock.
func simulate(t *testing.T, server func(ctx context.Context, namespace string) error, test func(*testing.T, *cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{Queue: newQueue(31), written: map[Item]time.Time{}, warned: map[string]bool{}}
		ctx, stop := context.WithCancel(t.Context())
		var group sync.WaitGroup
		for range 31 {
			group.Go(func() {
				for turn := c.Next(ctx); turn != nil; turn = c.Next(ctx) {
					c.write(ctx, turn, server)
					turn.Done()
				}
			})
		}
		test(t, c)
		stop()
		group.Wait()
		c.Close()
	})
}

func (c *cluster) write(ctx context.Context, turn *Turn, server func(context.Context, string) error) {
	c.requests.Add(1)
	ctx, timed := turn.BeginWrite(ctx)
	err := timed.End(server(ctx, turn.Ref.Namespace))
	own := false
	if kube.ClassOf(err).ServerWide() {
		own, _ = turn.Blame(turn.Ref.NamespaceRef(), err)
	} else if kube.ClassOf(err) == kube.Denied {
		turn.Refused()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warned[turn.Ref.Namespace] = own
	if err == nil {
		c.written[turn.Item] = time.Now()
	}
}

func (c *cluster) fanOut(source, prefix string, n int) {
	for i := range n {
		c.Add(mirror(fmt.Sprint(prefix, i), source))
	}
}

// after lets the time pass, and counts the source's mirrors that have been written.
func (c *cluster) after(d time.Duration, source string) (n int) {
	time.Sleep(d)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	for item := range c.written {
		if item.Ref.Name == source {
			n++
		}
	}
	return n
}

func (c *cluster) warnings() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, own := range c.warned {
		if own {
			n++
		}
	}
	return n
}

// sickAnswer takes 10 ms in healthy namespaces.
func sickAnswer(sick func(context.Context) error) func(context.Context, string) error {
	return func(ctx context.Context, namespace string) error {
		if strings.HasPrefix(namespace, "sick") {
			return sick(ctx)
		}
		time.Sleep(10 * time.Millisecond)
		return nil
	}
}

func TestLanesTakeTurnsAndANewOneGoesSoon(t *testing.T) {
	q := newQueue(1)
	defer q.Close()
	for _, name := range []string{"a1", "a2", "a3", "a1", "b1", "c1", "d1", "b2"} {
		q.Add(mirror(name, name[:1]))
	}
	var order []string
	for !q.Idle() {
		turn := q.Next(t.Context())
		assert.False(t, q.Idle(), "an item is in hand")
		order = append(order, turn.Ref.Namespace)
		turn.Done()
	}
	assert.Equal(t, []string{"d1", "a1", "c1", "b1", "a2", "b2", "a3"}, order)
}

func TestItemAddedDuringItsTurnGetsAnotherUnlessTheWorkerCaughtUp(t *testing.T) {
	q := newQueue(1)
	defer q.Close()
	q.Add(mirror("app", "db"))
	for _, caughtUp := range []bool{false, true} {
		turn := q.Next(t.Context())
		q.Add(mirror("app", "db"))
		if caughtUp {
			turn.CatchUp()
		}
		turn.Done()
		assert.Equal(t, caughtUp, q.Idle())
	}
}

func TestRefusalBacksOffToAMinute(t *testing.T) {
	var times []time.Time
	simulate(t, func(context.Context, string) error {
		times = append(times, time.Now())
		return status(http.StatusUnprocessableEntity)
	}, func(t *testing.T, c *cluster) {
		c.fanOut("db", "app", 1)
		c.after(3*time.Minute+5*time.Second, "db")
		item, _ := mirror("app0", "db")
		assert.True(t, c.Stalled(item))
	})
	var pauses []float64
	for i := range times[1:] {
		pauses = append(pauses, times[i+1].Sub(times[i]).Seconds())
	}
	assert.Equal(t, []float64{1, 2, 4, 8, 16, 32, 60, 60}, pauses)
}

func TestSickNamespacesDelayNoOther(t *testing.T) {
	for _, code := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		simulate(t, sickAnswer(func(context.Context) error { return status(code) }), func(t *testing.T, c *cluster) {
			c.fanOut("db", "sick", 10)
			c.after(20*time.Second, "db")
			assert.Equal(t, 10, c.warnings())
			assert.Less(t, c.requests.Load(), int64(35))

			c.fanOut("wide", "app", 200)
			assert.Equal(t, 200, c.after(time.Second, "wide"))
		})
	}
}

func TestServerInTroubleGetsFewRequestsAndNoWarnings(t *testing.T) {
	var healed atomic.Bool
	simulate(t, sickAnswer(func(context.Context) error {
		time.Sleep(time.Millisecond)
		if healed.Load() {
			return nil
		}
		return status(http.StatusServiceUnavailable)
	}), func(t *testing.T, c *cluster) {
		c.fanOut("db", "sick", 1000)
		c.after(time.Minute, "db")
		assert.Less(t, c.requests.Load(), int64(100))
		assert.Zero(t, c.warnings())
		assert.Equal(t, kube.Unavailable, kube.ClassOf(c.PausedFor(50*time.Second)))

		healed.Store(true)
		assert.Equal(t, 1000, c.after(6*time.Second, "db"))
	})
}

func TestHungNamespacesGoLast(t *testing.T) {
	simulate(t, sickAnswer(func(ctx context.Context) error {
		kube.Sleep(ctx, 30*time.Second)
		return status(http.StatusUnprocessableEntity)
	}), func(t *testing.T, c *cluster) {
		c.fanOut("db", "sick", 200)
		c.fanOut("db", "well", 100)
		for i := range 40 {
			c.Add(mirror("app", fmt.Sprint("other", i)))
			assert.Equal(t, 1, c.after(500*time.Millisecond, fmt.Sprint("other", i)))
		}
		assert.Equal(t, 100, c.after(0, "db"))
	})
}

func TestSlowWriteIsFinishedEvenIfItWasAbandonedOnce(t *testing.T) {
	simulate(t, sickAnswer(func(ctx context.Context) error {
		kube.Sleep(ctx, 30*time.Second)
		return ctx.Err()
	}), func(t *testing.T, c *cluster) {
		c.fanOut("db", "sick", 40)
		assert.Equal(t, 40, c.after(4*time.Minute, "db"))
	})
}

func TestWritesInFlightFindTheServersLevel(t *testing.T) {
	var seats atomic.Int64
	simulate(t, func(context.Context, string) error {
		defer seats.Add(-1)
		if seats.Add(1) > 3 {
			return status(http.StatusTooManyRequests)
		}
		time.Sleep(8 * time.Millisecond)
		return nil
	}, func(t *testing.T, c *cluster) {
		c.fanOut("db", "app", 500)
		assert.Equal(t, 500, c.after(6*time.Second, "db"))
	})
}

func TestSourceThatFailsInASlowNamespaceBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(8)
		defer q.Close()
		item, source := mirror("app", "db")
		q.Add(item, source)
		turn := q.Next(t.Context())
		_, timed := turn.BeginWrite(t.Context())
		time.Sleep(30 * time.Second)
		_ = timed.End(status(http.StatusServiceUnavailable))
		turn.Blame(item.Ref.NamespaceRef(), status(http.StatusServiceUnavailable))
		turn.Done()

		for range 5 {
			before := time.Now()
			turn = q.Next(t.Context())
			assert.Positive(t, time.Since(before))
			turn.Blame(source, status(http.StatusInternalServerError))
			turn.Done()
		}
	})
}
