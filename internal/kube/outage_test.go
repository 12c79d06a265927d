package kube

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// scriptedServer answers probes unless it is down. Its request never gets an answer.
type scriptedServer struct {
	*outageWatch
	down, abandoned atomic.Bool
	probes          atomic.Int32
}

func newScriptedServer(down bool) *scriptedServer {
	s := &scriptedServer{}
	s.down.Store(down)
	s.outageWatch = newOutageWatch(func(context.Context) error {
		s.probes.Add(1)
		if s.down.Load() {
			return errors.New("down")
		}
		return nil
	})
	s.afterOutage(func() { s.abandoned.Store(true) })
	return s
}

func TestSwallowedRequestEndsOnceTheServerIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScriptedServer(true)
		s.suspect()
		s.suspect()
		time.Sleep(59 * time.Second)
		assert.False(t, s.abandoned.Load())
		assert.EqualValues(t, 30, s.probes.Load())

		s.down.Store(false)
		time.Sleep(probePeriod + lastChance)
		assert.True(t, s.abandoned.Load())

		s.afterOutage(func() { t.Error("a request that was sent after the outage was abandoned") })
		time.Sleep(time.Hour)
		assert.EqualValues(t, 31, s.probes.Load())
	})
}

func TestSlowRequestGoesOnWhileTheServerAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScriptedServer(false)
		s.suspect()
		time.Sleep(time.Hour)
		assert.False(t, s.abandoned.Load())
		assert.EqualValues(t, 1, s.probes.Load())
	})
}

func TestClusterThatWasLeftIsProbedNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScriptedServer(true)
		s.suspect()
		synctest.Wait()
		s.close()
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, s.probes.Load())
	})
}
