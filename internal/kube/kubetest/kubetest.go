// Package kubetest helps the unit tests of packages that take a kube.Conn.
package kubetest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/internal/kube"
)

// Conn returns a connection with the default deadline, for a test that scripts its requests and sends none.
func Conn(t *testing.T) *kube.Conn {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"unused": {Server: "http://127.0.0.1:0"}},
		Contexts: map[string]*clientcmdapi.Context{"unused": {Cluster: "unused"}}, CurrentContext: "unused",
	}, path))
	cluster, err := kube.Load(kube.Options{Kubeconfig: path, CallTimeout: 20 * time.Second}, prometheus.NewRegistry())
	require.NoError(t, err)
	_, conn, err := kube.Dial(cluster, metadata.NewForConfigAndClient)
	require.NoError(t, err)
	cluster.Disconnect() // So that a scripted hang starts no probes.
	return conn
}
