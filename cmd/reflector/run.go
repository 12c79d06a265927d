package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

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

// process is what every command that looks at a cluster needs.
type process struct {
	log      *slog.Logger
	registry *prometheus.Registry
	monitor  *health.Monitor
	cluster  *kube.Cluster
	view     *store.View
}

func newProcess(o *options, log *slog.Logger) (p process, err error) {
	p = process{log: log, registry: prometheus.NewRegistry(), monitor: health.NewMonitor(o.staleAfter, log)}
	if p.cluster, err = kube.Load(o.cluster, p.registry); err != nil {
		return p, err
	}
	p.view, err = store.Open(p.cluster, store.Config{
		Kinds: o.kinds, Scope: o.scope, QPS: o.qps,
		Watch: watch.Settings{
			WatchTimeout: o.watchTimeout, ResyncPeriod: o.resyncPeriod,
			Monitor: p.monitor, Metrics: watch.NewMetrics(p.registry), Log: log,
		},
	})
	return p, err
}

func newLogger(o *options, out io.Writer) *slog.Logger {
	settings := &slog.HandlerOptions{Level: o.logLevel}
	if o.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, settings))
	}
	return slog.New(slog.NewTextHandler(out, settings))
}

func runController(signalled context.Context, o *options, logs io.Writer) error {
	p, err := newProcess(o, newLogger(o, logs))
	if err != nil {
		return err
	}
	work, err := p.work(o, signalled.Done())
	if err != nil {
		return err
	}
	if !o.once {
		stop, err := serve(signalled, "--listen", o.listen, p.routes(), p.log)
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

	p.log.Info("starting", "version", version(), "server", p.cluster.Host())
	if o.cluster.SkipTLSVerify {
		p.log.Warn("the API server's certificate is not checked, as " + upstreamSkipTLSVerify + " is true")
	}
	if err := p.supervise(signalled, work); err != nil {
		return exitError{exitFailed, err}
	}
	return nil
}

// work builds the controller, and returns how it is to be run.
func (p process) work(o *options, finish <-chan struct{}) (func(context.Context) error, error) {
	controller, err := mirror.New(p.cluster, p.view, mirror.Config{
		Concurrency: o.concurrency, QPS: o.qps, CallTimeout: o.callTimeout(), EventRenewal: min(30*o.staleAfter, 30*time.Minute),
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
		})
		return func(ctx context.Context) error { return elector.Run(ctx, finish, controller.Run) }, err
	default:
		return func(ctx context.Context) error {
			controller.Run(ctx, finish)
			return nil
		}, nil
	}
}

// supervise keeps the view fresh for as long as the work lasts.
func (p process) supervise(signalled context.Context, work func(context.Context) error) error {
	ctx, abort := context.WithCancel(context.WithoutCancel(signalled))
	defer abort()
	result := make(chan error, 1)
	go func() {
		var group sync.WaitGroup
		group.Go(func() { p.view.Run(ctx) })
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
