package kube

import (
	"context"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const pingTimeout = 5 * time.Second

// Ping fails within seconds if the API server cannot be reached. Any answer will do.
func (c *Cluster) Ping(ctx context.Context) error {
	p := &pinger{cluster: c}
	defer p.close()
	return p.ping(ctx, pingTimeout)
}

// A pinger's first pings each go on a new connection, in case a balancer has a server that answers.
// After that, several share one. A TLS handshake is most of what a dark cluster costs.
const (
	pingsOnNewConnections = 2
	pingsPerConnection    = 5
)

// pinger asks again and again whether the server answers. One goroutine uses it.
type pinger struct {
	cluster *Cluster
	client  *corev1client.CoreV1Client
	// conn is nil until the first ping.
	conn  *Conn
	pings int
}

func (p *pinger) ping(ctx context.Context, timeout time.Duration) (err error) {
	if p.conn == nil || p.pings < pingsOnNewConnections || p.pings%pingsPerConnection == 0 {
		p.close()
		p.client, p.conn, err = dial(p.cluster, corev1client.NewForConfigAndClient)
		if err != nil {
			return err
		}
	}
	p.pings++
	// The deadline is ours, as Call would leave the connection at its own.
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = getPath(ctx, p.client, p.conn, Request{Verb: "reach", Resource: p.cluster.Host()}, "/version")
	if class := ClassOf(err); class == ConnRefused || class == Network || class == Timeout {
		return err
	}
	return nil
}

func (p *pinger) close() {
	if p.conn != nil {
		p.conn.Redial()
	}
}

// probe is ping for an outageWatch. An answer ends the series.
func (p *pinger) probe(ctx context.Context) error {
	err := p.ping(ctx, probePeriod)
	if err == nil {
		p.close()
		p.pings = 0
	}
	return err
}

// MayServe is false if the API server is known not to have an API, such as cert-manager.io/v1. Any user may ask that.
func (c *Cluster) MayServe(ctx context.Context, apiVersion string) bool {
	client, conn, err := dial(c, corev1client.NewForConfigAndClient)
	if err == nil {
		defer conn.Redial()
		request := Request{Verb: "list", Resource: apiVersion}
		err = getPath(ctx, client, conn.WithTimeout(pingTimeout), request, "/apis/"+apiVersion)
	}
	return ClassOf(err) != NotFound
}

func getPath(ctx context.Context, client *corev1client.CoreV1Client, conn *Conn, request Request, path string) error {
	_, err := Call(ctx, conn, request, func(ctx context.Context) ([]byte, error) {
		return client.RESTClient().Get().AbsPath(path).MaxRetries(0).DoRaw(ctx)
	})
	return err
}
