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

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/leader"
	"github.com/reflector/reflector/internal/mirror"
)

// After a signal, writes in flight have drainTimeout to finish, and then
// everything has exitTimeout to stop. Both fit in a pod's default grace period.
const (
	drainTimeout = 15 * time.Second
	exitTimeout  = 5 * time.Second
)

// runController returns once the signalled context has ended, or the work of --once is done.
// published has the scoping flags.
func runController(signalled context.Context, o *app.Options, published []string, logs io.Writer) error {
	a, err := app.New(o, app.Use{Log: newLogger(o, logs)})
	if err != nil {
		return err
	}
	work, err := newWork(a, o, published, signalled.Done())
	if err != nil {
		return err
	}
	if !o.Once {
		stop, err := serve(signalled, "--listen", o.Listen, routes(a, o.Version), a.Log)
		if err != nil {
			return err
		}
		defer stop()
	}
	if o.PprofListen != "" {
		stop, err := serve(signalled, "--pprof-listen", o.PprofListen, profiles(), a.Log)
		if err != nil {
			return err
		}
		defer stop()
	}
	limitMemory(a.Log)

	a.Log.Info("starting", "version", o.Version, "server", a.Hub.Host(),
		"scope", strings.Join(published, " "), "declaredSources", len(o.Scope.Declared))
	for _, warning := range o.Warnings {
		a.Log.Warn(warning)
	}
	if o.Cluster.SkipTLSVerify {
		a.Log.Warn("the API server's certificate is not checked, as " + app.SkipTLSVerifyVariable + " is true")
	}
	if err := supervise(signalled, a, work); err != nil {
		return command.ExitError{Status: command.ExitFailed, Cause: err}
	}
	return nil
}

func newLogger(o *app.Options, out io.Writer) *slog.Logger {
	settings := &slog.HandlerOptions{Level: o.LogLevel}
	if o.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, settings))
	}
	return slog.New(slog.NewTextHandler(out, settings))
}

// work runs the controller in the way that the flags ask for.
type work func(context.Context) error

func newWork(a *app.App, o *app.Options, published []string, finish <-chan struct{}) (work, error) {
	controller, err := mirror.New(a.Hub, a.Clusters, mirror.Config{
		Concurrency:  o.Concurrency,
		QPS:          o.QPS,
		CallTimeout:  o.Cluster.CallTimeout,
		EventRenewal: min(40*o.StaleAfter, 30*time.Minute),
		Registry:     a.Registry,
		Log:          a.Log,
	})
	switch {
	case err != nil:
		return nil, err
	case o.Once:
		return func(ctx context.Context) error { return controller.RunOnce(ctx, finish, o.StaleAfter) }, nil
	case o.LeaderElect:
		elector, err := leader.New(a.Hub, leader.Config{
			Namespace:  cmp.Or(o.LeaseNamespace, a.Hub.Namespace),
			Name:       o.LeaseName,
			StaleAfter: o.StaleAfter,
			Monitor:    a.Monitor,
			Log:        a.Log,
			Notice:     leader.Notice{Version: o.Version, Flags: published, Sources: o.Declarations},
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
func supervise(signalled context.Context, a *app.App, work work) error {
	ctx, abort := context.WithCancel(context.WithoutCancel(signalled))
	defer abort()
	result := make(chan error, 1)
	go func() {
		var group sync.WaitGroup
		group.Go(func() { a.Clusters.Run(ctx) })
		group.Go(func() { a.Monitor.Run(ctx) })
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
	a.Log.Info("stopping")
	drain := time.AfterFunc(drainTimeout, abort)
	defer drain.Stop()
	select {
	case err := <-result:
		return err
	case <-time.After(drainTimeout + exitTimeout):
		return errors.New("a wedged goroutine did not stop")
	}
}
