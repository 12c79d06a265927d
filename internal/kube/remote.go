package kube

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// podToken is where Kubernetes mounts a pod's own credentials.
const podToken = "/var/run/secrets/kubernetes.io/serviceaccount/token" //nolint:gosec // It is a path.

// Remote returns the cluster of a context. It takes nothing from the environment or
// from c but the deadlines, and refuses a context that has c's own credentials.
// Each connection to that cluster first asks for its identity, which Pin fixes.
func (c *Cluster) Remote(file *clientcmdapi.Config, context string) (*Cluster, error) {
	loader := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil)
	config, err := loader.ClientConfig()
	if err != nil && strings.Contains(err.Error(), "proxy-url") {
		// client-go's message quotes the URL, which may hold a password.
		return nil, errors.New("its proxy-url is no http, https or socks5 URL")
	}
	if err != nil {
		return nil, err
	}
	if c.isOwnToken(config) || c.isOwnCertificate(config) {
		return nil, errors.New("it has the hub's own credentials, which are never sent to another cluster")
	}
	// Its requests stay out of rest_client_requests_total, which is about the hub's API server.
	remote := New(config, Options{UserAgent: c.config.UserAgent, CallTimeout: c.timeout}, prometheus.NewRegistry())
	remote.identity = &identity{}
	// A pinned connection builds its transport only once it is used, which is too late to refuse the context.
	if _, err := transportFor(remote.config); err != nil {
		return nil, err
	}
	return remote, nil
}

func (c *Cluster) isOwnToken(other *rest.Config) bool {
	own := c.config.BearerToken
	paths := []string{podToken}
	if c.token != nil {
		own = c.token.current(0)
		paths = append(paths, c.token.path)
	}
	if theirs, err := os.Stat(other.BearerTokenFile); err == nil {
		for _, path := range paths {
			if ours, err := os.Stat(path); err == nil && os.SameFile(ours, theirs) {
				return true
			}
		}
	}
	if areInterchangeable(own, other.BearerToken) {
		return true
	}
	// A static token may be valid in both clusters, but a signed one is its issuer's.
	return strings.Count(own, ".") == 2 && own == strings.TrimSpace(other.BearerToken)
}

func (c *Cluster) isOwnCertificate(other *rest.Config) bool {
	ours := rest.CopyConfig(c.config)
	theirs := rest.CopyConfig(other)
	if rest.LoadTLSFiles(ours) != nil || rest.LoadTLSFiles(theirs) != nil {
		return false
	}
	return len(ours.CertData) > 0 && bytes.Equal(ours.CertData, theirs.CertData)
}
