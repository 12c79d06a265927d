package kube

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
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

	mu sync.Mutex
	// current is nil until the next request.
	current *session
}

// session is one connection. Its fields are under the redialer's lock.
type session struct {
	transport http.RoundTripper
	dialer    *connrotation.Dialer
	inFlight  int

	badAnswers int
	badSince   time.Time
}

func newRedialer(cluster *Cluster) (r *redialer, err error) {
	r = &redialer{cluster: cluster}
	r.current, err = r.newSession()
	return r, err
}

func (r *redialer) newSession() (*session, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 30 * time.Second}).DialContext)
	config := rest.CopyConfig(r.cluster.config)
	config.Dial = dialer.DialContext
	transport, err := transportFor(config)
	if err != nil {
		return nil, err
	}
	if r.cluster.identity != nil {
		// The transport above has shown that the configuration is sound.
		transport = &pinnedTransport{cluster: r.cluster, dial: dialer.DialContext}
	}
	return &session{transport: transport, dialer: dialer}, nil
}

func transportFor(config *rest.Config) (http.RoundTripper, error) {
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("check the certificates and credentials in --kubeconfig: %w", err)
	}
	return transport, nil
}

func (r *redialer) RoundTrip(request *http.Request) (*http.Response, error) {
	s, err := r.acquire()
	if err != nil {
		return nil, err
	}
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		r.release(s)
		return nil, err
	}
	r.observe(s, response.StatusCode)
	response.Body = &releasingBody{response.Body, sync.OnceFunc(func() { r.release(s) })}
	return response, nil
}

func (r *redialer) acquire() (_ *session, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		r.current, err = r.newSession()
		if err != nil {
			return nil, err
		}
	}
	r.current.inFlight++
	return r.current, nil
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

func (r *redialer) redial() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && r.current.inFlight == 0 {
		r.current.dialer.CloseAll()
	}
	r.current = nil
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
