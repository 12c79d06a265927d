// Demo shows the controller at work on a throwaway control plane. It never
// touches the user's own cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/rig"
)

func main() {
	stay := flag.Bool("stay", false, "leave the cluster and the controller running until interrupted")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := perform(ctx, *stay, func(s *stage) {
		binary, err := rig.Build("reflector")
		require.NoError(s, err)
		fmt.Println("Starting etcd, kube-apiserver and Reflector on loopback")
		r := rig.Dedicated(s, binary)
		r.Namespaces("vault", "app-blue", "app-green", "other")
		server := r.Replica()
		c := r.Through(server.Address).Start(timers...)

		mirroring(r)
		pipeline(r, c.Link)
		rotation(r)
		heading("reflector status:")
		status := c.Run("status")
		require.Zero(s, status.Status, status)
		show(status.Stdout)
		if !*stay {
			healing(r, c, server)
			secondCluster(r, c)
			heading("To try it yourself on such a cluster: make demo-cluster")
			return
		}
		fmt.Printf("\nThe cluster is yours until you press Ctrl-C. In another terminal:\n\n"+
			"  export KUBECONFIG=%s\n  kubectl get secrets --all-namespaces\n  bin/reflector status\n  curl http://%s/metrics\n",
			r.Cluster.Kubeconfig, c.Address)
		<-ctx.Done()
	})
	stop()
	os.Exit(status)
}

// Shorter than the defaults, to keep the demo short.
var timers = []string{"--watch-timeout=1s", "--stale-after=3s"}
