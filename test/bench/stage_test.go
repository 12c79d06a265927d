//go:build bench

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	. "github.com/reflector/reflector/test/harness/rig"
)

// stage is a cluster of its own, with the namespaces vault, app, and t-0 onwards.
type stage struct {
	*Rig
	t *testing.T
	// link goes straight to the API server.
	link *Link
}

func newStage(t *testing.T, namespaces int, serverFlags ...string) stage {
	t.Helper()
	r := Dedicated(t, build(t), serverFlags...)
	r.Patience = 15 * time.Minute
	r.Namespaces(append(Numbered("t", namespaces), "vault", "app")...)
	return stage{r, t, r.LinkVia("", r.Account())}
}

// bare is a client with the controller's credentials, so that the floor pays for the same checks.
func (s stage) bare() *Rig { return s.link.Account.Acting() }

// payload starts with the number, and is otherwise random.
func payload(number, size int) Edit {
	filler := make([]byte, size-8)
	_, _ = rand.Read(filler)
	return Value(fmt.Sprintf("%08d%s", number, filler))
}

// sighting is a watch event, and when it came.
type sighting struct {
	at        time.Time
	namespace string
	// number is that of the payload, or gone.
	number int
}

const gone = -1

// observer times the floor and the controllers alike.
type observer struct {
	t         *testing.T
	sightings chan sighting
}

// observe watches the Secrets of one name, outside vault, until the test ends.
func (s stage) observe(name string) observer {
	o := observer{s.t, make(chan sighting, 1<<17)}
	secrets := s.Client.CoreV1().Secrets("")
	options := metav1.ListOptions{FieldSelector: "metadata.namespace!=vault,metadata.name=" + name}
	list, err := secrets.List(s.Ctx(), options)
	s.Must(err)
	options.ResourceVersion = list.ResourceVersion
	options.AllowWatchBookmarks = true
	go func(ctx context.Context) {
		defer close(o.sightings)
		// The server drops a watch that falls behind a burst.
		for ctx.Err() == nil {
			stream, err := secrets.Watch(ctx, options)
			if err != nil {
				return
			}
			for event := range stream.ResultChan() {
				secret, ok := event.Object.(*corev1.Secret)
				if !ok {
					return
				}
				options.ResourceVersion = secret.ResourceVersion
				switch event.Type {
				case watch.Bookmark:
				case watch.Deleted:
					o.sightings <- sighting{time.Now(), secret.Namespace, gone}
				default:
					number, _ := strconv.Atoi(string(secret.Data["value"][:8]))
					o.sightings <- sighting{time.Now(), secret.Namespace, number}
				}
			}
		}
	}(s.t.Context())
	return o
}

func (o observer) next() sighting {
	select {
	case seen, ok := <-o.sightings:
		require.True(o.t, ok, "the observer's watch failed")
		return seen
	case <-time.After(5 * time.Minute):
		require.Fail(o.t, "nothing happens")
		return sighting{}
	}
}

// await returns when the last of n namespaces had the payload.
func (o observer) await(n, number int) (last time.Time) {
	for done := map[string]bool{}; len(done) < n; {
		if seen := o.next(); seen.number == number {
			done[seen.namespace] = true
			last = seen.at
		}
	}
	return last
}

// time returns the seconds from the start of work until n namespaces have the payload.
func (o observer) time(n, number int, work func()) float64 {
	start := time.Now()
	work()
	return o.await(n, number).Sub(start).Seconds()
}

func cpuSeconds(c *Controller) float64 { return c.Metrics().Sum("process_cpu_seconds_total") }

// awaitSynced waits until the controller has verified that many mirrors.
func awaitSynced(c *Controller, mirrors int) {
	c.AwaitMetric(float64(mirrors), "reflector_mirrors", "state=synced")
}

func thousands(n int) string {
	return strings.TrimSuffix(strconv.Itoa(n), "000") + ",000"
}

// pollReadiness asks /readyz twice a second until stop is called, which counts the failures.
func pollReadiness(c *Controller) (stop func() float64) {
	done := make(chan struct{})
	failures := make(chan float64)
	go func() {
		for failed := 0.0; ; {
			select {
			case <-done:
				failures <- failed
				return
			case <-time.After(500 * time.Millisecond):
				if status, _ := c.Get("/readyz"); status != http.StatusOK {
					failed++
				}
			}
		}
	}()
	return func() float64 {
		close(done)
		return <-failures
	}
}
