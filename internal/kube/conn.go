package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// Conn is a connection of its own to the API server.
type Conn struct {
	config  *rest.Config
	client  *http.Client
	dialer  *connrotation.Dialer
	timeout time.Duration
}

// connect prepares a connection, which is dialled on first use.
func (c *Cluster) connect() (*Conn, error) {
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 30 * time.Second}).DialContext)
	config := rest.CopyConfig(c.config)
	config.Dial = dialer.DialContext
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("check the certificates and credentials in --kubeconfig: %w", err)
	}
	transport = &reauthenticator{next: c.metrics.measure(transport), token: c.token, refreshes: c.metrics.refreshes}
	return &Conn{config: config, client: &http.Client{Transport: responseGuard{transport}}, dialer: dialer, timeout: c.timeout}, nil
}

// Dial builds a client-go client, given its NewForConfigAndClient, on a new connection.
func Dial[C any](cluster *Cluster, build func(*rest.Config, *http.Client) (C, error)) (C, *Conn, error) {
	conn, err := cluster.connect()
	if err != nil {
		var none C
		return none, nil, err
	}
	client, err := build(conn.config, conn.client)
	return client, conn, err
}

// Cut closes the connection. The next request dials afresh.
func (c *Conn) Cut() { c.dialer.CloseAll() }

// WithTimeout returns the same connection, with another deadline for its calls.
func (c *Conn) WithTimeout(timeout time.Duration) *Conn {
	other := *c
	other.timeout = timeout
	return &other
}

// Timeout is the deadline of one call.
func (c *Conn) Timeout() time.Duration { return c.timeout }

// Call makes one request under the deadline, and cuts the connection if it
// hangs. The error, if any, is an *Error.
func Call[T any](ctx context.Context, conn *Conn, verb, resource string, request func(context.Context) (T, error)) (T, error) {
	callCtx, cancel := context.WithTimeoutCause(ctx, conn.timeout, ErrNoAnswer)
	defer cancel()
	result, err := request(callCtx)
	if err == nil {
		return result, nil
	}
	if errors.Is(context.Cause(callCtx), ErrNoAnswer) {
		conn.Cut()
		err = ErrNoAnswer
	}
	return result, Explain(verb, resource, err)
}
