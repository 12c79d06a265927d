package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// This file goes from kubectl's connection flags to a Cluster.

// Options says how to reach a cluster.
type Options struct {
	// Flags are needed by Load and Contexts alone.
	Flags         *genericclioptions.ConfigFlags
	SkipTLSVerify bool
	UserAgent     string
	// CallTimeout is the deadline of every request but a watch, unless the Flags have a timeout.
	CallTimeout time.Duration
}

// With no kubeconfig, kubectl would try localhost:8080, and send its requests to whatever listens there.
func init() { clientcmd.ClusterDefaults.Server = "" }

// Contexts lists the kubeconfig's contexts, or none if the file cannot be read.
func (o Options) Contexts() []string {
	config, _ := o.Flags.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts))
}

// Load finds the cluster as kubectl would, and then as a pod would. It sends no request.
func Load(options Options, registry prometheus.Registerer) (*Cluster, error) {
	timeout, err := clientcmd.ParseTimeout(*options.Flags.Timeout)
	if err != nil || timeout < 0 {
		return nil, fmt.Errorf("invalid value %q for --request-timeout: write it as in 30s or 2m", *options.Flags.Timeout)
	}
	options.CallTimeout = cmp.Or(timeout, options.CallTimeout)

	loader := options.Flags.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig found, and not running in a pod; pass --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("check --kubeconfig and --context: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("check --kubeconfig and --context: %w", err)
	}
	enforceIdentity(config, options.Flags)

	cluster := New(config, options, registry)
	cluster.Namespace = namespace
	return cluster, shortenPings()
}

// enforceIdentity mends the two cases in which client-go would ask as someone else than the flags say:
// a kubeconfig's tokenFile beats --token, and a pod's own configuration ignores --as.
func enforceIdentity(config *rest.Config, flags *genericclioptions.ConfigFlags) {
	if *flags.BearerToken != "" {
		config.BearerTokenFile = ""
	}
	if config.Impersonate.UserName == "" {
		config.Impersonate = rest.ImpersonationConfig{
			UserName: *flags.Impersonate,
			UID:      *flags.ImpersonateUID,
			Groups:   *flags.ImpersonateGroup,
		}
	}
}
