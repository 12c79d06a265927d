package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/rules"
)

const defaultStaleAfter = 30 * time.Second

type options struct {
	version string
	// warnings are about settings that are taken, though they cannot be what was meant.
	warnings []string
	cluster  kube.Options
	scope    rules.Scope
	// declarations are those of sourcesFile, as the Lease gives them.
	sourcesFile  string
	declarations json.RawMessage
	clustersFile string
	// readOnly is set for a command.
	readOnly bool

	listen, pprofListen string
	logLevel            slog.Level
	logFormat           string

	watchTimeout, staleAfter, resyncPeriod time.Duration

	concurrency int
	qps         float32
	once        bool

	leaderElect               bool
	leaseNamespace, leaseName string
	// published are the scoping flags, as the Lease and the log give them.
	published []string
}

func newOptions(version string) *options {
	return &options{version: version, cluster: kube.Options{UserAgent: "reflector/" + version}}
}

// addSharedFlags adds the flags that say which cluster, and what in it, to look at.
func (o *options) addSharedFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.cluster.Kubeconfig, "kubeconfig", "", "path to a kubeconfig (default: as kubectl, then in-cluster)")
	flags.StringVar(&o.cluster.Context, "context", "", "kubeconfig context to use")
	flags.Var(parsed(&o.scope.Excluded, "", "globs", rules.ParseGlobs), "excluded-namespaces",
		"namespaces whose sources and direct mirrors are ignored; automatic mirrors still go there")
	flags.Var(parsed(&o.scope.Sources, "", "globs", rules.ParseSelection), "source-namespaces", "namespaces whose sources count; !glob denies (default: all)")
	flags.Var(parsed(&o.scope.Targets, "", "globs", rules.ParseSelection), "target-namespaces",
		"namespaces in which mirrors are written or deleted; !glob denies (default: all)")
	flags.Var(parsed(&o.scope.Watched, "", "names", rules.ParseNamespaces), "watch-namespaces",
		"the only namespaces to look at, which needs only Roles in them; selectors then grant nothing (default: all)")
	flags.Var(parsed(&o.scope.Kinds, "secrets,configmaps", "kinds", parseKinds), "kinds", "what to mirror")
	flags.Var(parsed(&o.scope.DeleteGrace, rules.DefaultDeleteGrace.String(), "duration", parseDuration), "delete-grace",
		"how long a source must stay missing, or without annotations, before its automatic mirrors go")
	flags.Var(parsed(&o.scope.MassDeleteGrace, "0s", "duration", parseDuration), "mass-delete-grace",
		"how long to hold one source's mirrors when many of them are due to go; 0 holds none")
	flags.Var(parsed(&o.scope.MassDeleteThreshold, "10", "int", parseCount), "mass-delete-threshold", "how many are many, for --mass-delete-grace")
	flags.BoolVar(&o.scope.AttachPullSecrets, "attach-pull-secrets", false, "add a pull secret's mirrors to the ServiceAccounts that its reflection-service-accounts names")
	flags.StringVar(&o.sourcesFile, "sources-file", "", "a YAML file that declares sources which cannot be annotated")
	flags.StringVar(&o.clustersFile, "clusters-kubeconfig", "", "a kubeconfig whose contexts are the other clusters that reflection-clusters may name")
	flags.Var(parsed(&o.scope.ClusterName, "", "name", optionalName(validation.IsDNS1123Label)), "cluster-name", "this cluster's name, which its mirrors in other clusters carry")
	flags.Var(parsed(&o.leaseNamespace, "", "namespace", optionalName(validation.IsDNS1123Label)), "leader-elect-namespace",
		"namespace of the Lease (default: the pod's own or the context's; a command looks in all)")
	flags.Var(parsed(&o.leaseName, "reflector", "name", name(validation.IsDNS1123Subdomain)), "leader-elect-lease", "name of the Lease")
}

func (o *options) addControllerFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", ":8080", "address for probes and metrics")
	flags.StringVar(&o.pprofListen, "pprof-listen", "", "address for Go's profiles, such as 127.0.0.1:6060 (default: none)")
	flags.Var(parsed(&o.logLevel, "info", "level", parseLogLevel), "log-level", "debug, info, warn or error; Serilog's names work too")
	flags.Var(parsed(&o.logFormat, "text", "format", oneOf("text", "json")), "log-format", "text or json")
	flags.DurationVar(&o.watchTimeout, "watch-timeout", 7*time.Second, "life of one watch request; at most a quarter of --stale-after")
	flags.DurationVar(&o.staleAfter, "stale-after", defaultStaleAfter, "a watcher with no proof of freshness for this long is stale")
	flags.DurationVar(&o.resyncPeriod, "resync-period", 10*time.Minute, "time between full relists and checks of every mirror")
	flags.IntVar(&o.concurrency, "concurrency", 32, "writes in flight")
	flags.Float32Var(&o.qps, "kube-api-qps", 0, "cap on reads and writes per second; watches are exempt (default: no cap)")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "write only while holding a Lease; --once ignores this")
	flags.BoolVar(&o.once, "once", false, "converge, then exit; non-zero if a write failed")
}

func (o *options) validate() error {
	switch {
	case o.watchTimeout < time.Second:
		return errors.New("--watch-timeout must be 1s or more")
	case o.staleAfter <= o.watchTimeout && o.staleAfter != defaultStaleAfter:
		return fmt.Errorf("--stale-after (%s) must be longer than --watch-timeout (%s), or a quiet cluster would look stale", o.staleAfter, o.watchTimeout)
	case o.scope.AttachPullSecrets && !o.scope.Mirrors(rules.KindSecret):
		return errors.New("--attach-pull-secrets needs secrets among --kinds")
	case o.clustersFile != "" && o.scope.Sources.IsZero():
		return errors.New("--clusters-kubeconfig needs --source-namespaces, or whoever can make a Secret here could write to every cluster")
	case o.resyncPeriod <= 0:
		return errors.New("--resync-period must be more than 0")
	case o.concurrency < 1 || o.concurrency > 1024:
		return errors.New("--concurrency must be from 1 to 1024")
	case o.qps != 0 && (o.qps < 0.1 || o.qps > 1e6) || math.IsNaN(float64(o.qps)):
		return errors.New("--kube-api-qps must be from 0.1 to 1000000, or 0 for no cap")
	}
	return nil
}

// callTimeout is the deadline of one request: 20 s by default.
func (o *options) callTimeout() time.Duration {
	return min(max(2*o.staleAfter/3, 4*time.Second), time.Minute)
}
