package health

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/kube"
)

const staleAfter = 30 * time.Second

func newMonitor() *Monitor { return NewMonitor(staleAfter, slog.New(slog.DiscardHandler)) }

func TestReadinessFollowsTheAgeOfTheProof(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor()
		secrets := m.Check(Watcher, "secrets", "secrets watcher")
		m.Check(OptionalWatcher, "certificates", "certificates watcher")
		assert.Len(t, m.Unready(), 1, "before the first contact")

		secrets.ContactAt(time.Now().Add(-10 * time.Second))
		time.Sleep(staleAfter - 11*time.Second)
		assert.Empty(t, m.Unready())
		time.Sleep(time.Second)
		assert.Len(t, m.Unready(), 1)

		secrets.Contact()
		secrets.ContactAt(time.Now().Add(-time.Hour))
		assert.Empty(t, m.Unready(), "an older proof takes nothing back")
		secrets.Fail(&kube.Error{Class: kube.Forbidden})
		assert.Len(t, m.Unready(), 1, "a missing right counts at once")
	})
}

func TestLivenessFailsOnlyWhereARestartCouldHelp(t *testing.T) {
	for class, dead := range map[kube.Class]bool{
		kube.Timeout:      true,
		kube.Broken:       true,
		kube.Forbidden:    false,
		kube.Throttled:    false,
		kube.ConnRefused:  false,
		kube.Behind:       false,
		kube.NotAPIServer: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			m := newMonitor()
			secrets := m.Check(Watcher, "secrets", "secrets watcher")
			secrets.Contact()
			secrets.Fail(&kube.Error{Class: class})
			time.Sleep(restartFactor*staleAfter - time.Second)
			assert.Empty(t, m.Dead(), class)
			time.Sleep(time.Second)
			assert.Equal(t, dead, m.Dead() != nil, class)
		})
	}
}

func TestWatchdog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor()
		w := m.Watchdog("worker")
		w.Expect(time.Minute)
		time.Sleep(time.Minute)
		assert.Empty(t, m.Dead())
		time.Sleep(time.Second)
		assert.Equal(t, []string{"worker: wedged, 1s overdue"}, m.Dead())
		w.Pause()
		assert.Empty(t, m.Dead())
	})
}
