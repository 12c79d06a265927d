package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

const defaultStaleAfter = 30 * time.Second

// Options are the flags and the variables.
type Options struct {
	Version string
	// Warnings are about settings that are taken, though they cannot be what was meant.
	Warnings []string

	Cluster      kube.Options
	Scope        config.Scope
	SourcesFile  string
	clustersFile string
	// Declarations is what SourcesFile declares, in the form that the Lease publishes.
	Declarations json.RawMessage

	Listen, PprofListen string
	LogLevel            slog.Level
	LogFormat           string

	StaleAfter                 time.Duration
	watchTimeout, resyncPeriod time.Duration

	Concurrency int
	QPS         float32
	Once        bool

	LeaderElect               bool
	LeaseNamespace, LeaseName string

	// connectionFlags are kubectl's. They set Cluster.Flags.
	connectionFlags *pflag.FlagSet
}

// NewOptions returns options that have no flags yet.
func NewOptions(version string) *Options {
	o := &Options{Version: version, connectionFlags: pflag.NewFlagSet("connection", pflag.ContinueOnError)}
	o.Cluster = kube.Options{Flags: genericclioptions.NewConfigFlags(false), UserAgent: "reflector/" + version}
	o.Cluster.Flags.Namespace = nil // Each command says for itself what --namespace means.
	o.Cluster.Flags.AddFlags(o.connectionFlags)
	o.connectionFlags.Lookup("cache-dir").Hidden = true // Nothing is cached.
	o.connectionFlags.Lookup("request-timeout").Usage = "how long to wait for the answer to one request; 0 means 20s"
	return o
}

// AddConnectionFlags adds kubectl's flags, such as --as and --server, for a command that reads a cluster.
func (o *Options) AddConnectionFlags(flags *pflag.FlagSet) {
	o.connectionFlags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(sharedConnectionFlags, flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

// sharedConnectionFlags are the only ones of kubectl's flags that the controller has too.
var sharedConnectionFlags = []string{"kubeconfig", "context"}

// AddSharedFlags adds the flags that say which cluster, and what in it, to look at.
func (o *Options) AddSharedFlags(flags *pflag.FlagSet) {
	scope := &o.Scope
	for _, name := range sharedConnectionFlags {
		flags.AddFlag(o.connectionFlags.Lookup(name))
	}

	flags.Var(Parsed(&scope.Excluded, "", "globs", config.ParseGlobs), "excluded-namespaces",
		"namespaces whose sources and direct mirrors are ignored; automatic mirrors still go there")
	flags.Var(Parsed(&scope.Sources, "", "globs", config.ParseSelection), "source-namespaces",
		"namespaces whose sources count; !glob denies (default: all)")
	flags.Var(Parsed(&scope.Targets, "", "globs", config.ParseSelection), "target-namespaces",
		"namespaces in which mirrors are written or deleted; !glob denies (default: all)")
	flags.Var(Parsed(&scope.Watched, "", "names", config.ParseNamespaces), "watch-namespaces",
		"the only namespaces to look at, which needs only Roles in them; selectors then grant nothing (default: all)")
	flags.Var(Parsed(&scope.Kinds, "secrets,configmaps", "kinds", parseKinds), "kinds", "what to mirror")

	flags.Var(Duration(&scope.DeleteGrace, "5m"), "delete-grace",
		"how long an automatic mirror stays once it is no longer wanted, for any cause; 0s deletes at once")
	flags.Var(Duration(&scope.MassDeleteGrace, "0s"), "mass-delete-grace",
		"a longer wait, for when many mirrors of one source or in one namespace are held; 0s is none")
	flags.Var(Parsed(&scope.MassDeleteThreshold, "10", "int", parseCount), "mass-delete-threshold",
		"how many are many, for --mass-delete-grace")

	flags.BoolVar(&scope.AttachPullSecrets, "attach-pull-secrets", false,
		"add a pull secret's mirrors to the ServiceAccounts that its reflection-service-accounts names")
	flags.StringVar(&o.SourcesFile, "sources-file", "", "a YAML file that declares sources which cannot be annotated")
	flags.StringVar(&o.clustersFile, "clusters-kubeconfig", "",
		"a kubeconfig whose contexts are the other clusters that reflection-clusters may name")
	flags.Var(Parsed(&scope.ClusterName, "", "name", parseOptionalLabel), "cluster-name",
		"this cluster's name, which its mirrors in other clusters carry")

	flags.Var(Namespace(&o.LeaseNamespace), "leader-elect-namespace",
		"namespace of the Lease (default: the pod's own or the context's; a command looks in all)")
	flags.Var(Parsed(&o.LeaseName, "reflector", "name", parseName), "leader-elect-lease", "name of the Lease")
}

// AddControllerFlags adds the flags that the commands do not have.
func (o *Options) AddControllerFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Listen, "listen", ":8080", "address for probes and metrics")
	flags.StringVar(&o.PprofListen, "pprof-listen", "",
		"address for Go's profiles, such as 127.0.0.1:6060 (default: none)")
	flags.Var(Parsed(&o.LogLevel, "info", "level", parseLogLevel), "log-level",
		"debug, info, warn or error; Serilog's names work too")
	flags.Var(Parsed(&o.LogFormat, "text", "format", OneOf("text", "json")), "log-format", "text or json")

	flags.DurationVar(&o.watchTimeout, "watch-timeout", 7*time.Second,
		"life of one watch request; at most a quarter of --stale-after")
	flags.DurationVar(&o.StaleAfter, "stale-after", defaultStaleAfter,
		"a watcher with no proof of freshness for this long is stale")
	flags.DurationVar(&o.resyncPeriod, "resync-period", 10*time.Minute,
		"time between full relists and checks of every mirror")

	flags.IntVar(&o.Concurrency, "concurrency", 32, "writes in flight")
	flags.Float32Var(&o.QPS, "kube-api-qps", 0,
		"cap on reads and writes per second; watches are exempt (default: no cap)")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false, "write only while holding a Lease; --once ignores this")
	flags.BoolVar(&o.Once, "once", false, "converge, then exit; non-zero if a write failed")
}

// Validate checks the controller's flags against each other.
func (o *Options) Validate() error {
	switch {
	case o.watchTimeout < time.Second:
		return errors.New("--watch-timeout must be 1s or more")
	case o.StaleAfter <= o.watchTimeout && o.StaleAfter != defaultStaleAfter:
		return fmt.Errorf("--stale-after (%s) must be longer than --watch-timeout (%s), "+
			"or a quiet cluster would look stale", o.StaleAfter, o.watchTimeout)
	case o.Scope.AttachPullSecrets && !o.Scope.Mirrors(object.KindSecret):
		return errors.New("--attach-pull-secrets needs secrets among --kinds")
	case o.clustersFile != "" && o.Scope.Sources.IsZero():
		return errors.New("--clusters-kubeconfig needs --source-namespaces, " +
			"or whoever can make a Secret here could write to every cluster")
	case o.resyncPeriod <= 0:
		return errors.New("--resync-period must be more than 0")
	case o.Concurrency < 1 || o.Concurrency > 1024:
		return errors.New("--concurrency must be from 1 to 1024")
	case o.QPS != 0 && (o.QPS < 0.1 || o.QPS > 1e6) || math.IsNaN(float64(o.QPS)):
		return errors.New("--kube-api-qps must be from 0.1 to 1000000, or 0 for no cap")
	default:
		return nil
	}
}

// validateClusters is for the commands too.
func (o *Options) validateClusters() error {
	switch {
	case o.clustersFile == "":
		return nil
	case o.Scope.ClusterName == "":
		return errors.New("--clusters-kubeconfig needs --cluster-name, by which this hub knows its own mirrors")
	case o.Scope.Watched != nil:
		return errors.New("--clusters-kubeconfig needs to see Namespaces; " +
			"use --source-namespaces and --target-namespaces in place of --watch-namespaces")
	default:
		return nil
	}
}

// callTimeout is the deadline of one request: 20 s by default.
func (o *Options) callTimeout() time.Duration {
	return min(max(2*o.StaleAfter/3, 4*time.Second), time.Minute)
}

// ScopingFlags are the flags that change what the planner decides. The controller publishes them on its Lease.
var ScopingFlags = []string{
	"excluded-namespaces", "source-namespaces", "target-namespaces", "watch-namespaces", "kinds",
	"delete-grace", "mass-delete-grace", "mass-delete-threshold", "attach-pull-secrets", "cluster-name",
}

// PublishedFlags lists the ScopingFlags that are not at their defaults, each as "--name=value".
func PublishedFlags(flags *pflag.FlagSet) []string {
	published := []string{}
	for _, name := range ScopingFlags {
		if flag := flags.Lookup(name); flag.Value.String() != flag.DefValue {
			published = append(published, "--"+name+"="+flag.Value.String())
		}
	}
	return published
}
