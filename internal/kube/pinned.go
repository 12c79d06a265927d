package kube

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

const (
	// identityMaxAge is how old the check of a connection may be when a write or a list is
	// sent on it. A proxy can move to another cluster while its client's connection stays open.
	identityMaxAge = time.Second
	// maxNewSockets is how many connections one request opens, if each closes before the request is sent.
	maxNewSockets = 4
)

// errSocketClosed means that a request was not carried out, as its connection had closed.
var errSocketClosed = errors.New("the connection was closed")

// pinnedTransport sends a request only on a connection that has shown which cluster it leads to.
//
// An ordinary transport dials again unseen when its connection breaks. So here each connection
// has a transport of its own, which may dial only once.
type pinnedTransport struct {
	cluster *Cluster
	dial    connrotation.DialFunc
	// http1 is set once a server has answered in HTTP/1, where a connection carries one request at a time.
	http1 atomic.Bool

	mu      sync.Mutex
	sockets []*socket
}

// socket is one TCP connection.
type socket struct {
	transport http.RoundTripper
	// conn holds nil until the socket has dialled.
	conn *atomic.Pointer[net.Conn]
	// users counts the requests that hold the socket. It is under the pinnedTransport's lock.
	users int

	// checking is held for the length of a check, and guards the fields below.
	checking  chan struct{}
	clusterID types.UID
	checkedAt time.Time
}

func (t *pinnedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for opened := 0; ; {
		s, isNew, err := t.acquire()
		if err != nil {
			return nil, err
		}
		if isNew {
			opened++
		}
		response, err := t.send(s, request)
		if !errors.Is(err, errSocketClosed) || opened == maxNewSockets {
			return response, err
		}
		if request.GetBody != nil {
			request = request.Clone(request.Context())
			request.Body, err = request.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

// send releases the socket once the request has ended.
func (t *pinnedTransport) send(s *socket, request *http.Request) (*http.Response, error) {
	var response *http.Response
	err := t.check(s, request)
	if err == nil {
		response, err = s.transport.RoundTrip(request)
	}
	if err != nil {
		if request.Context().Err() == nil {
			t.retire(s)
		}
		t.release(s)
		return nil, err
	}
	response.Body = &releasingBody{response.Body, sync.OnceFunc(func() { t.release(s) })}
	return response, nil
}

// check returns nil if the socket leads to the pinned cluster. It asks the server unless an earlier answer will do.
func (t *pinnedTransport) check(s *socket, request *http.Request) error {
	ctx := request.Context()
	identity := t.cluster.identity
	select {
	case s.checking <- struct{}{}:
		defer func() { <-s.checking }()
	case <-ctx.Done():
		return ctx.Err()
	}

	isWriteOrList := request.Method != http.MethodGet || request.URL.Query().Has("limit")
	outdated := isWriteOrList && time.Since(s.checkedAt) > identityMaxAge
	if s.clusterID == "" || outdated || identity.misrouted() {
		id, err := t.cluster.idThrough(ctx, protocolRecorder{s.transport, &t.http1})
		if err != nil {
			return failedCheck(err)
		}
		s.clusterID = id
		s.checkedAt = time.Now()
		identity.saw(id)
	}
	if !identity.accepts(s.clusterID) {
		return ErrWrongCluster
	}
	return nil
}

// failedCheck words the failure so that no caller takes it for the answer to its own request.
func failedCheck(err error) error {
	failure := identityRequest.Explain(err)
	switch {
	case errors.Is(failure, errSocketClosed):
		return errSocketClosed
	case failure.Class == NotFound, failure.Class == Expired:
		return ErrWrongAnswer
	default:
		failure.cause = nil
		return failure
	}
}

// acquire returns a socket that can take one more request.
func (t *pinnedTransport) acquire() (_ *socket, isNew bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range t.sockets {
		if s.users == 0 || !t.http1.Load() {
			s.users++
			return s, false, nil
		}
	}
	s := &socket{conn: &atomic.Pointer[net.Conn]{}, users: 1, checking: make(chan struct{}, 1)}
	config := rest.CopyConfig(t.cluster.config)
	config.Dial = dialOnce(t.dial, s.conn)
	s.transport, err = transportFor(config)
	if err != nil {
		return nil, false, err
	}
	t.sockets = append(t.sockets, s)
	return s, true, nil
}

// dialOnce makes one connection, which it puts in dialled. It must hold no pointer to the
// socket: client-go caches each transport by its dial function, and could then never free it.
func dialOnce(dial connrotation.DialFunc, dialled *atomic.Pointer[net.Conn]) connrotation.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if dialled.Load() != nil {
			return nil, errSocketClosed
		}
		conn, err := dial(ctx, network, address)
		if err == nil && !dialled.CompareAndSwap(nil, &conn) {
			return nil, errors.Join(errSocketClosed, conn.Close())
		}
		return conn, err
	}
}

// retire gives the socket no more requests.
func (t *pinnedTransport) retire(s *socket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sockets = slices.DeleteFunc(t.sockets, func(other *socket) bool { return other == s })
}

// release closes a retired socket, once its last request has ended.
func (t *pinnedTransport) release(s *socket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.users--
	conn := s.conn.Load()
	if s.users == 0 && conn != nil && !slices.Contains(t.sockets, s) {
		_ = (*conn).Close()
	}
}

// protocolRecorder notes whether the server speaks HTTP/1.
type protocolRecorder struct {
	next  http.RoundTripper
	http1 *atomic.Bool
}

func (p protocolRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.next.RoundTrip(request)
	if err == nil {
		p.http1.Store(response.ProtoMajor == 1)
	}
	return response, err
}
