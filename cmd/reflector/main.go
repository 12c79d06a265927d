// Reflector keeps copies of Secrets and ConfigMaps in step across namespaces.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/reflector/reflector/internal/cli"
)

// release is set by the linker, with -X main.release=….
var release string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Execute(ctx, cli.Process{
		Args:    os.Args,
		Getenv:  os.Getenv,
		Stdin:   os.Stdin,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
		Release: release,
	}))
}
