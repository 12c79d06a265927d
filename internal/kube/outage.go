package kube

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"
)

const (
	// probePeriod is the deadline of a probe, and the time from one to the next.
	probePeriod = 2 * time.Second
	// lastChance is how long a request may still wait once the server is back.
	lastChance = time.Second
)

// outageWatch ends the requests that an outage has swallowed, as soon as it is over.
// Their own deadlines are too long to wait for, as a write must outlast a slow webhook.
//
// After a request has hung, it probes the server until that answers. If the first probe
// gets an answer, there was no outage, and slow requests are left to finish.
type outageWatch struct {
	// probe fails unless the server answers.
	probe func(context.Context) error

	mu              sync.Mutex
	probing, closed bool
	// down is set from a probe that has failed until one succeeds.
	down bool
	// epoch ends when the requests that were sent during it are to be abandoned.
	epoch    context.Context //nolint:containedctx // It is a signal, and belongs to no call.
	endEpoch context.CancelFunc
}

func newOutageWatch(probe func(context.Context) error) *outageWatch {
	o := &outageWatch{probe: probe}
	o.beginEpoch()
	return o
}

func (o *outageWatch) beginEpoch() {
	o.epoch, o.endEpoch = context.WithCancel(context.Background()) //nolint:gosec // awaitReturn calls endEpoch.
}

// suspect starts the probes, unless they are under way.
func (o *outageWatch) suspect() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.probing && !o.closed {
		o.probing = true
		go o.awaitReturn()
	}
}

func (o *outageWatch) awaitReturn() {
	ticker := time.NewTicker(probePeriod)
	defer ticker.Stop()
	for !o.isClosed() && o.probe(context.Background()) != nil {
		o.setDown()
		<-ticker.C
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	o.probing = false
	if o.down {
		o.down = false
		time.AfterFunc(lastChance, o.endEpoch)
		o.beginEpoch()
	}
}

func (o *outageWatch) setDown() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.down = true
}

// isDown reports whether the server is known not to answer, or is no longer of interest.
func (o *outageWatch) isDown() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.down || o.closed
}

// close ends the probes for good.
func (o *outageWatch) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}

func (o *outageWatch) isClosed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.closed
}

// afterOutage calls abandon at the end of the present outage or of the next, unless stop is called first.
func (o *outageWatch) afterOutage(abandon func()) (stop func() bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return context.AfterFunc(o.epoch, abandon)
}

// outageGuard fails a request with ErrNoAnswer if its answer has not begun by the end of an outage.
type outageGuard struct {
	next    *redialer
	outages *outageWatch
}

func (g outageGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	stop := g.outages.afterOutage(func() { cancel(ErrNoAnswer) })
	response, err := g.next.RoundTrip(request.WithContext(ctx))
	stop()
	if err == nil {
		response.Body = &releasingBody{response.Body, func() { cancel(nil) }}
		return response, nil
	}
	cancel(nil)
	if errors.Is(context.Cause(ctx), ErrNoAnswer) {
		g.next.redial()
		err = ErrNoAnswer
	}
	return nil, err
}
