package watch

import (
	"fmt"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A queue excuses a slow answer, and so hides that the answer came from etcd in place of a frozen cache.
func TestCacheThatFreezesDuringAShortQueueIsStaleInTime(t *testing.T) {
	for phase := range 28 {
		s := &server{}
		run(t, fmt.Sprint(phase), s, func(t *testing.T, w *Watcher[string]) {
			time.Sleep(time.Minute + time.Duration(phase)*time.Second/2)
			s.change(func(s *server) {
				s.frozen = true
				s.queue = 2 * time.Second
			})
			time.Sleep(time.Second)
			s.change(func(s *server) { s.queue = 0 })
			time.Sleep(29 * time.Second)
			staysFor(t, w, false, time.Minute)
		})
	}
}

func TestRevisionMetricFollowsAResync(t *testing.T) {
	s := &server{}
	run(t, "the watch is silent", s, func(t *testing.T, w *Watcher[string]) {
		time.Sleep(time.Minute)
		s.change(func(s *server) { s.silent = true })
		time.Sleep(time.Minute)
		require.NoError(t, w.relist(t.Context(), true, func() {}))
		var reached dto.Metric
		require.NoError(t, w.settings.Metrics.revision.WithLabelValues("secrets").Write(&reached))
		assert.Equal(t, etcdRevision(), version(reached.GetGauge().GetValue()))
	})
}
