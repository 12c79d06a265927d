package kube

import (
	"context"
	"errors"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// Conn is a connection of its own to the API server.
type Conn struct {
	client   *http.Client
	redialer *redialer
	outages  *outageWatch
	timeout  time.Duration
}

// Dial builds a client-go client, given its NewForConfigAndClient, on a new
// connection. The connection is made on first use.
func Dial[C any](cluster *Cluster, build func(*rest.Config, *http.Client) (C, error)) (C, *Conn, error) {
	client, conn, err := dial(cluster, build)
	if err == nil {
		cluster.mu.Lock()
		defer cluster.mu.Unlock()
		conn.redialer.lasting = true
		cluster.redialers = append(cluster.redialers, conn.redialer)
	}
	return client, conn, err
}

// dial is Dial for a connection that its caller closes.
func dial[C any](cluster *Cluster, build func(*rest.Config, *http.Client) (C, error)) (C, *Conn, error) {
	redialer, err := newRedialer(cluster)
	if err != nil {
		var none C
		return none, nil, err
	}
	measured := cluster.metrics.measure(outageGuard{next: redialer, outages: cluster.outages})
	conn := &Conn{
		client:   cluster.httpClient(measured),
		redialer: redialer,
		outages:  cluster.outages,
		timeout:  cluster.timeout,
	}
	client, err := Share(conn, build)
	return client, conn, err
}

// httpClient adds credentials to each request, and checks each answer.
func (c *Cluster) httpClient(transport http.RoundTripper) *http.Client {
	authenticated := &reauthenticator{next: transport, token: c.token, refreshes: c.metrics.refreshes}
	return &http.Client{Transport: responseGuard{next: authenticated, auditIDSeen: &c.auditIDSeen}}
}

// Share builds another client on the connection.
func Share[C any](conn *Conn, build func(*rest.Config, *http.Client) (C, error)) (C, error) {
	return build(rest.CopyConfig(conn.redialer.cluster.config), conn.client)
}

// Redial makes the next request look for a new connection that passes the Check, as a load
// balancer may have a healthy API server. Requests in flight finish on the old one.
func (c *Conn) Redial() { c.redialer.redial() }

// ReportHang takes the news that a request got no answer in time. It redials, and finds out whether the server is down.
func (c *Conn) ReportHang() {
	c.Redial()
	c.outages.suspect()
}

// WithTimeout returns the same connection, with another deadline for its calls.
func (c *Conn) WithTimeout(timeout time.Duration) *Conn {
	other := *c
	other.timeout = timeout
	return &other
}

// Timeout is the deadline of one call.
func (c *Conn) Timeout() time.Duration { return c.timeout }

// Request says what a call asks for, so that its answer can be checked and its failure worded.
type Request struct {
	Verb, Resource string
	// Name is empty for a list or a watch.
	Name string
}

// Call makes one request under the deadline, and dials again if it hangs. The
// error, if any, is an *Error.
func Call[T any](ctx context.Context, conn *Conn, request Request, send func(context.Context) (T, error)) (T, error) {
	Beat(ctx)
	defer Beat(ctx)
	_ = conn.redialer.cluster.LogIn(ctx) // The request tries again, and reports a failure in the usual way.
	callCtx, cancel := context.WithTimeoutCause(ctx, conn.timeout, ErrNoAnswer)
	defer cancel()
	result, err := send(callCtx)
	if err == nil {
		return result, nil
	}
	if errors.Is(context.Cause(callCtx), ErrNoAnswer) {
		conn.ReportHang()
		err = ErrNoAnswer
	}
	return result, request.Explain(err)
}
