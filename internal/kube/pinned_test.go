package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func TestRequestOutlastsAnyNumberOfIdleConnectionsThatHaveClosed(t *testing.T) {
	const connections = 4 * maxNewSockets
	var together sync.WaitGroup
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/together" {
			together.Done()
			together.Wait()
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w,
			`{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": [{"metadata": {"uid": "west"}}]}`)
	}))
	defer server.Close()
	cluster := New(&rest.Config{Host: server.URL}, Options{CallTimeout: time.Minute}, prometheus.NewRegistry())
	cluster.identity = &identity{pinned: "west"}
	client, conn, err := Dial(cluster, corev1client.NewForConfigAndClient)
	require.NoError(t, err)
	defer cluster.Disconnect()
	get := func(path string) error {
		_, err := Call(t.Context(), conn, Request{}, func(ctx context.Context) ([]byte, error) {
			return client.RESTClient().Get().AbsPath(path).DoRaw(ctx)
		})
		return err
	}
	require.NoError(t, get("/first"))

	together.Add(connections)
	var requests sync.WaitGroup
	for range connections {
		requests.Go(func() { assert.NoError(t, get("/together")) })
	}
	requests.Wait()
	server.CloseClientConnections()
	assert.NoError(t, get("/after"))
}
