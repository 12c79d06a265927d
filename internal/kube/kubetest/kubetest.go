// Package kubetest helps the unit tests of packages that take a kube.Cluster or a kube.Conn. It opens no port.
package kubetest

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
)

// Cluster returns a cluster, with the default deadline, whose requests go to the handler.
// No socket lies between the two, so a test may run on a fake clock.
func Cluster(t *testing.T, handler http.HandlerFunc) *kube.Cluster {
	t.Helper()
	config := &rest.Config{Host: "http://hub.test", Transport: transport{handler}}
	cluster := kube.New(config, kube.Options{CallTimeout: 20 * time.Second}, prometheus.NewRegistry())
	cluster.Disconnect() // So that a scripted hang starts no probes.
	return cluster
}

// Conn returns a connection for a test that scripts its requests, and sends none.
func Conn(t *testing.T) *kube.Conn {
	t.Helper()
	_, conn, err := kube.Dial(Cluster(t, http.NotFound), metadata.NewForConfigAndClient)
	require.NoError(t, err)
	return conn
}

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	t.handler.ServeHTTP(recorder, request)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}
