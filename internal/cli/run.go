package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/leader"
	"github.com/reflector/reflector/internal/mirror"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/watch"
)

// After a signal, writes in flight have drainTimeout to finish, and then
// everything has exitTimeout to stop. Both fit in a pod's default grace period.
const (
	drainTimeout = 15 * time.Second
	exitTimeout  = 5 * time.Second
)

// app is what every command that looks at a cluster needs.
type app struct {
	log      *slog.Logger
	registry *prometheus.Registry
	monitor  *health.Monitor
	cluster  *kube.Cluster
	store    *store.Store
	settings watch.Settings
	// clusters is nil without --clusters-kubeconfig.
	clusters *clusters.Set
}

func newApp(o *options, log *slog.Logger) (p app, err error) {
	p = app{log: log, registry: prometheus.NewRegistry(), monitor: health.NewMonitor(o.staleAfter, log)}
	if p.cluster, err = kube.Load(o.cluster, p.registry); err != nil {
		return p, err
	}
	p.settings = watch.Settings{WatchTimeout: o.watchTimeout, ResyncPeriod: o.resyncPeriod, Monitor: p.monitor, Metrics: watch.NewMetrics(p.registry), Log: log}
	p.store, err = store.Open(p.cluster, store.Config{Scope: o.scope, QPS: o.qps, ReadOnly: o.readOnly, Watch: p.settings})
	return p, err
}

// withClusters adds the other clusters, if there are any.
func (p app) withClusters(o *options) (_ app, err error) {
	switch {
	case o.clustersFile == "":
		return p, nil
	case o.scope.ClusterName == "":
		return p, errors.New("--clusters-kubeconfig needs --cluster-name, by which this hub knows its own mirrors")
	case o.scope.Watched != nil:
		return p, errors.New("--clusters-kubeconfig needs to see Namespaces; use --source-namespaces and --target-namespaces in place of --watch-namespaces")
	}
	if p.clusters, err = clusters.Open(clusters.Config{Path: o.clustersFile, Cluster: p.cluster, Store: p.store, Watch: p.settings}); err == nil {
		p.registry.MustRegister(p.clusters)
	}
	return p, err
}

// watch keeps the caches of every cluster fresh until the context ends.
func (p app) watch(ctx context.Context) {
	var group sync.WaitGroup
	if p.clusters != nil {
		group.Go(func() { p.clusters.Run(ctx) })
	}
	p.store.Run(ctx)
	group.Wait()
}

func newLogger(o *options, out io.Writer) *slog.Logger {
	settings := &slog.HandlerOptions{Level: o.logLevel}
	if o.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, settings))
	}
	return slog.New(slog.NewTextHandler(out, settings))
}

func runController(signalled context.Context, o *options, logs io.Writer) error {
	p, err := newApp(o, newLogger(o, logs))
	if err == nil {
		p, err = p.withClusters(o)
	}
	if err != nil {
		return err
	}
	work, err := p.work(o, signalled.Done())
	if err != nil {
		return err
	}
	if !o.once {
		stop, err := serve(signalled, "--listen", o.listen, p.routes(o.version), p.log)
		if err != nil {
			return err
		}
		defer stop()
	}
	if o.pprofListen != "" {
		stop, err := serve(signalled, "--pprof-listen", o.pprofListen, profiles(), p.log)
		if err != nil {
			return err
		}
		defer stop()
	}
	limitMemory(p.log)

	p.log.Info("starting", "version", o.version, "server", p.cluster.Host(), "scope", strings.Join(o.published, " "), "declaredSources", len(o.scope.Declared))
	for _, warning := range o.warnings {
		p.log.Warn(warning)
	}
	if o.cluster.SkipTLSVerify {
		p.log.Warn("the API server's certificate is not checked, as " + upstreamSkipTLSVerify + " is true")
	}
	if err := p.supervise(signalled, work); err != nil {
		return exitError{exitFailed, err}
	}
	return nil
}

// work builds the controller, and returns how it is to be run.
func (p app) work(o *options, finish <-chan struct{}) (func(context.Context) error, error) {
	controller, err := mirror.New(p.cluster, p.store, mirror.Config{
		Concurrency: o.concurrency, QPS: o.qps, CallTimeout: o.callTimeout(), EventRenewal: min(40*o.staleAfter, 30*time.Minute),
		Monitor: p.monitor, Registry: p.registry, Log: p.log,
	})
	switch {
	case err != nil:
		return nil, err
	case o.once:
		return func(ctx context.Context) error { return controller.RunOnce(ctx, finish, o.staleAfter) }, nil
	case o.leaderElect:
		elector, err := leader.New(p.cluster, leader.Config{
			Namespace: cmp.Or(o.leaseNamespace, p.cluster.Namespace), Name: o.leaseName, StaleAfter: o.staleAfter, Monitor: p.monitor, Log: p.log,
			Notice: leader.Notice{Version: o.version, Flags: o.published, Sources: o.declarations},
		})
		return func(ctx context.Context) error { return elector.Run(ctx, finish, controller.Run) }, err
	default:
		return func(ctx context.Context) error {
			controller.Run(ctx, finish)
			return nil
		}, nil
	}
}

// supervise keeps the caches fresh for as long as the work lasts.
func (p app) supervise(signalled context.Context, work func(context.Context) error) error {
	ctx, abort := context.WithCancel(context.WithoutCancel(signalled))
	defer abort()
	result := make(chan error, 1)
	go func() {
		var group sync.WaitGroup
		group.Go(func() { p.watch(ctx) })
		group.Go(func() { p.monitor.Run(ctx) })
		err := work(ctx)
		abort()
		group.Wait()
		result <- err
	}()

	select {
	case err := <-result:
		return err
	case <-signalled.Done():
	}
	p.log.Info("stopping")
	defer time.AfterFunc(drainTimeout, abort).Stop()
	select {
	case err := <-result:
		return err
	case <-time.After(drainTimeout + exitTimeout):
		return errors.New("a wedged goroutine did not stop")
	}
}
