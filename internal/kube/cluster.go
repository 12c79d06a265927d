// Package kube makes connections to the API server.
//
// Each connection has a dialer of its own, so replacing one harms no other. A new one must prove itself (failover.go).
// Credentials refresh on a 401. No other request is retried behind its caller's
// back, only the API server is believed, and no error's text holds an object's data.
package kube

import (
	"cmp"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Cluster is an API server, and the credentials for it.
type Cluster struct {
	// Namespace is the context's namespace, or the pod's own.
	Namespace string

	config  *rest.Config
	token   *tokenFile
	timeout time.Duration
	metrics *metrics
	outages *outageWatch
	// check holds nil until SetCheck.
	check    atomic.Pointer[Check]
	searches searchBudget
	// loginTransport has the credentials, and sends nothing.
	loginTransport func() (http.RoundTripper, error)
	// identity is nil unless the cluster is a Remote one.
	identity *identity
	// ownID holds nil until ID has been read. A Remote cluster never sets it.
	ownID atomic.Pointer[types.UID]
	// auditIDSeen is shared by the responseGuards of all connections.
	auditIDSeen atomic.Bool

	mu        sync.Mutex
	redialers []*redialer
}

// New is Load for a caller that has the client configuration already.
func New(config *rest.Config, options Options, registry prometheus.Registerer) *Cluster {
	config.UserAgent = options.UserAgent
	config.QPS = -1
	// An admission policy's warning can quote the object.
	config.WarningHandler = rest.NoWarnings{}
	if options.SkipTLSVerify {
		config.Insecure = true
		config.CAFile = ""
		config.CAData = nil
	}
	cluster := &Cluster{config: config, timeout: options.CallTimeout, metrics: newMetrics(registry)}
	cluster.loginTransport = sync.OnceValues(func() (http.RoundTripper, error) {
		return rest.HTTPWrappersForConfig(config, unsent{})
	})
	cluster.outages = newOutageWatch((&pinger{cluster: cluster}).probe)
	if config.BearerTokenFile != "" {
		cluster.token = &tokenFile{path: config.BearerTokenFile, token: config.BearerToken}
		config.BearerToken = ""
		config.BearerTokenFile = ""
	}
	return cluster
}

// Disconnect closes each connection, once its requests have ended.
func (c *Cluster) Disconnect() {
	c.outages.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.redialers {
		r.redial()
	}
}

// Host is the API server's address.
func (c *Cluster) Host() string { return c.config.Host }

// shortenPings makes a dead HTTP/2 connection show within 8 s rather than 45 s,
// so that an idle one is gone before a write needs it. client-go takes these
// settings from the environment alone.
func shortenPings() error {
	for _, name := range []string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS", "HTTP2_PING_TIMEOUT_SECONDS"} {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), "4")); err != nil {
			return err
		}
	}
	return nil
}
