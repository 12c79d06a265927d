package kube

import (
	"context"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const pingTimeout = 5 * time.Second

// Ping fails within seconds if the API server cannot be reached. Any answer will do.
func (c *Cluster) Ping(ctx context.Context) error { return c.ping(ctx, pingTimeout) }

// ping uses a new connection each time.
func (c *Cluster) ping(ctx context.Context, timeout time.Duration) error {
	client, conn, err := dial(c, corev1client.NewForConfigAndClient)
	if err != nil {
		return err
	}
	defer conn.Redial()
	request := Request{Verb: "reach", Resource: c.Host()}
	_, err = Call(ctx, conn.WithTimeout(timeout), request, func(ctx context.Context) ([]byte, error) {
		return client.RESTClient().Get().AbsPath("/version").MaxRetries(0).DoRaw(ctx)
	})
	if class := ClassOf(err); class == ConnRefused || class == Network || class == Timeout {
		return err
	}
	return nil
}
