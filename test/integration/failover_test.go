package integration

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

// gateway is the address of west.
// It logs in to the cluster behind it by itself, so that any cluster takes the hub's credentials.
type gateway struct {
	server  *httptest.Server
	backend atomic.Pointer[httputil.ReverseProxy]
}

// putWestBehindAGateway rewrites the fleet's kubeconfig.
func (f fleet) putWestBehindAGateway(http2 bool) *gateway {
	g := &gateway{}
	g.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.Header.Del("Authorization")
		g.backend.Load().ServeHTTP(w, request)
	}))
	g.server.EnableHTTP2 = http2
	g.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	g.sendTo(f.Rig, f.west.Cluster)
	g.server.StartTLS()
	f.T.Cleanup(func() {
		g.server.CloseClientConnections()
		g.server.Close()
	})

	config, err := clientcmd.LoadFromFile(f.path)
	f.Must(err)
	config.Clusters["west"].Server = g.server.URL
	config.Clusters["west"].CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{
		Type:  "CERTIFICATE",
		Bytes: g.server.Certificate().Raw,
	})
	f.Must(clientcmd.WriteToFile(*config, f.path))
	return g
}

// sendTo changes where each request goes from now on. Open connections stay open.
func (g *gateway) sendTo(r *Rig, c *cluster.Cluster) {
	address, err := url.Parse(c.Config.Host)
	r.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(c.Config)
	r.Must(err)
	g.backend.Store(proxy)
}

// failOver also ends the open connections, as the death of a cluster does.
func (g *gateway) failOver(r *Rig, c *cluster.Cluster) {
	g.sendTo(r, c)
	g.server.CloseClientConnections()
}

// changeToken rewrites west's credentials, which the gateway ignores.
func (f fleet) changeToken(token string) {
	config, err := clientcmd.LoadFromFile(f.path)
	f.Must(err)
	config.AuthInfos["west"].Token = token
	next := filepath.Join(f.T.TempDir(), "clusters")
	f.Must(clientcmd.WriteToFile(*config, next))
	f.Must(os.Rename(next, f.path))
}

const wrongCluster = "leads to another cluster"

func TestAddressThatFailsOverToAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	for protocol, http2 := range map[string]bool{"HTTP/2": true, "HTTP/1.1": false} {
		t.Run(protocol, func(t *testing.T) {
			f := newFleet(t)
			g := f.putWestBehindAGateway(http2)
			c := f.Start(slices.Concat(f.flags, shortTimers)...)
			f.Create("vault/for-east", Value("one"), PushedTo("app"), InClusters("east"))
			f.Create("vault/for-west", Value("one"), PushedTo("app,vault"), InClusters("west"))
			easts := f.east.Await("app/for-east", "one")
			f.west.Await("app/for-west", "one")

			for round, value := range []string{"two", "three"} {
				g.failOver(f.Rig, f.east.Cluster)
				f.Change("vault/for-west", Value(value))
				c.AwaitMetric(0, "reflector_cluster_healthy", "cluster=west")
				f.AwaitWarning("vault/for-west", "ClusterUnavailable", `"west" is refused`, wrongCluster)
				f.Until("the log gives the cause", func() bool {
					return len(c.Lines("refusing the context", "cluster=west", wrongCluster)) > round
				})
				c.AwaitMetric(1, "reflector_cluster_healthy", "cluster=east")

				g.failOver(f.Rig, f.west.Cluster)
				f.west.Await("app/for-west", value)
				c.AwaitMetric(1, "reflector_cluster_healthy", "cluster=west")
			}
			assert.Empty(t, f.east.Named("for-west"))
			f.east.Untouched(easts)
		})
	}
}

func TestProxyThatKeepsItsConnectionsCannotMoveACluster(t *testing.T) {
	f := newFleet(t)
	g := f.putWestBehindAGateway(true)
	c := f.Start(f.flags...)
	f.Create("vault/first", Value("one"), PushedTo("app"), InClusters("west"))
	f.west.Await("app/first", "one")
	// A deletion at the hub takes --delete-grace, after which the last check of west's identity is too old for a write.
	f.Create("vault/clock", Value("one"), PushedTo("app"))
	f.Await("app/clock", "one")
	f.Delete("vault/clock")
	f.AwaitGone("app/clock")

	g.sendTo(f.Rig, f.east.Cluster)
	f.Create("vault/second", Value("one"), PushedTo("app"), InClusters("west"))
	c.AwaitMetric(0, "reflector_cluster_healthy", "cluster=west")
	f.AwaitWarning("vault/second", wrongCluster)
	assert.Empty(t, f.east.Named("second"))
}

func TestFailoverIsRefusedAfterANewTokenAndAfterARestart(t *testing.T) {
	f := newFleet(t)
	g := f.putWestBehindAGateway(true)
	f.Create("vault/for-east", Value("one"), PushedTo("app"), InClusters("east"))
	f.Create("vault/for-west", Value("one"), PushedTo("app"), InClusters("west"))
	c := f.Start(f.flags...)
	easts := f.east.Await("app/for-east", "one")
	f.west.Await("app/for-west", "one")

	g.failOver(f.Rig, f.east.Cluster)
	c.AwaitLine("refusing the context", wrongCluster)
	f.changeToken("new")
	f.Until("the new context is refused too", func() bool {
		return len(c.Lines("refusing the context", wrongCluster)) == 2
	})
	c.Stop()

	c = c.Start(f.flags...)
	f.AwaitWarning("vault/for-west", `"west" is refused: it leads to the same cluster as "east"`)
	status := f.run(reader(f.Rig), "status")
	assert.Equal(t, 1, status.Status)
	assert.Contains(t, status.Stdout, `"west" is refused`)
	require.Empty(t, f.east.Named("for-west"))

	g.failOver(f.Rig, f.west.Cluster)
	c.AwaitMetric(2, "reflector_cluster_healthy")
	f.east.Untouched(easts)
}
