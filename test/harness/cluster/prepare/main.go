// Prepare gets etcd and kube-apiserver ahead of the tests, where its progress
// shows and no test's timeout runs.
package main

import (
	"fmt"
	"os"

	"github.com/reflector/reflector/test/harness/cluster"
)

func main() {
	binaries, err := cluster.Prepare()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println("control plane:", binaries.Etcd, binaries.APIServer)
}
