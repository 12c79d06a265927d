package kube

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// A server is left once it has answered nothing but 5xx or 429 this many times, and for this long.
const (
	sickAnswers = 3
	sickFor     = 2 * time.Second
)

// redialer is a transport whose connection can be replaced. HTTP/2 keeps one
// connection for ever, and so would stay with a sick API server behind a load
// balancer that has healthy ones.
type redialer struct {
	cluster *Cluster
	// lasting is set for a connection from Dial. No other is checked.
	lasting bool
	// check holds nil unless the connection has a Check of its own.
	check atomic.Pointer[Check]
	// replacing is held while the next session is found.
	replacing chan struct{}

	mu sync.Mutex
	// current is nil from a redial until the next request.
	current *session
}

// session is one connection.
type session struct {
	transport http.RoundTripper
	dialer    *connrotation.Dialer
	// proven is set for a session that passed a Check before its first use.
	proven bool
	used   atomic.Bool
	// abandon closes abandoned, which ends the requests that still wait for an answer.
	abandoned <-chan struct{}
	abandon   func()

	// The rest is under the redialer's lock.
	inFlight   int
	checkedAt  time.Time
	badAnswers int
	badSince   time.Time
}

func newRedialer(cluster *Cluster) (r *redialer, err error) {
	r = &redialer{cluster: cluster, replacing: make(chan struct{}, 1)}
	r.current, err = r.newSession()
	return r, err
}

func (r *redialer) newSession() (s *session, err error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 30 * time.Second}).DialContext)
	abandoned := make(chan struct{})
	s = &session{dialer: dialer, abandoned: abandoned, abandon: sync.OnceFunc(func() { close(abandoned) })}
	if r.cluster.identity != nil {
		s.transport = &pinnedTransport{cluster: r.cluster, dial: dialer.DialContext}
		return s, nil
	}
	config := rest.CopyConfig(r.cluster.config)
	config.Dial = dialer.DialContext
	s.transport, err = transportFor(config)
	return s, err
}

func transportFor(config *rest.Config) (http.RoundTripper, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("check the certificates and credentials in --kubeconfig: %w", err)
	}
	return transport, nil
}

func (r *redialer) RoundTrip(request *http.Request) (*http.Response, error) {
	if underTest, ok := request.Context().Value(sessionKey{}).(*session); ok {
		return underTest.transport.RoundTrip(request)
	}
	s, err := r.acquire(request.Context())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	end := sync.OnceFunc(func() {
		cancel(nil)
		r.release(s)
	})

	answered := make(chan struct{})
	slow := time.AfterFunc(slowAnswer, func() { r.whileWaiting(s, answered, func() { cancel(ErrNoAnswer) }) })
	response, err := s.transport.RoundTrip(request.WithContext(ctx))
	slow.Stop()
	close(answered)
	if err != nil {
		if request.Context().Err() == nil && ctx.Err() != nil {
			err = ErrNoAnswer
		}
		end()
		return nil, err
	}
	r.observe(s, response.StatusCode)
	response.Body = &releasingBody{response.Body, end}
	return response, nil
}

// acquire returns the current session. After a redial, it first finds a new one.
func (r *redialer) acquire(ctx context.Context) (*session, error) {
	for {
		if s := r.hold(); s != nil {
			return s, nil
		}
		select {
		case r.replacing <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		err := r.reconnect()
		<-r.replacing
		if err != nil {
			return nil, err
		}
	}
}

// hold counts a request on the current session, if there is one.
func (r *redialer) hold() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		r.current.inFlight++
		r.current.used.Store(true)
	}
	return r.current
}

// reconnect takes a session that passes the Check, or failing that, any.
func (r *redialer) reconnect() (err error) {
	if r.session() != nil {
		return nil // Another request was quicker.
	}
	var s *session
	if check := r.activeCheck(); check != nil {
		s = r.search(check)
	}
	if s != nil {
		r.cluster.examineAll()
	} else {
		s, err = r.newSession()
	}
	if err == nil {
		r.setSession(s)
	}
	return err
}

func (r *redialer) session() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}

// setSession takes nil to have the next request find one. Requests in flight finish on the old session.
func (r *redialer) setSession(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && r.current.inFlight == 0 {
		r.current.dialer.CloseAll()
	}
	r.current = s
}

// release closes a connection that has been replaced, once its last request has ended.
func (r *redialer) release(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.inFlight--
	if s.inFlight == 0 && s != r.current {
		s.dialer.CloseAll()
	}
}

// observe replaces a connection whose server keeps failing.
func (r *redialer) observe(s *session, status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
		s.badAnswers = 0
		return
	}
	s.badAnswers++
	if s.badAnswers == 1 {
		s.badSince = time.Now()
	}
	if s == r.current && s.badAnswers >= sickAnswers && time.Since(s.badSince) >= sickFor {
		r.current = nil
	}
}

func (r *redialer) redial() { r.setSession(nil) }

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
