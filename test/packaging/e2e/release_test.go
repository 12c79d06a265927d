//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

// installRelease releases for this machine's platform alone.
// The node cannot reach a registry on loopback, so it is handed the image.
func installRelease(k kind) {
	registry := k.StartRegistry()
	platform := "linux/" + runtime.GOARCH
	settings := fmt.Sprintf(" VERSION=%s PLATFORMS=%s DESKTOPS=", tag, platform)
	image := "$REGISTRY/reflector:" + tag
	registry.Run("make release" + settings)
	requireAlike(k, registry, image)
	registry.Run(fmt.Sprintf("crane pull --format=oci --annotate-ref $REGISTRY/reflector@$(crane digest %s) %s; "+
		"tar -c -C %[2]s . | docker exec -i %s-control-plane ctr -n k8s.io images import -",
		image, k.t.TempDir(), clusterName))

	k.helm("install", "oci://"+registry.Path+"/charts/reflector", "--version="+tag, "--plain-http", "--wait",
		"--values=../../../charts/reflector/values-production.yaml",
		"--set=configuration.controller.sourceNamespaces={vault}")
	assert.Contains(k.t, k.awaitPods(2, true)[0].Spec.Containers[0].Image, registry.Path+"/reflector:"+tag+"@sha256:")
	k.Create("vault/released", Value("one"), PushedTo("app,kube-system"))
	k.Await("app/released", "one")
	k.rotate("by the release")
	k.Absent("kube-system/released")
	k.helm("uninstall", "--wait")

	// The same commit gives the same digest, so the node has this image too.
	assert.Contains(k.t, registry.Run("make --silent install"+settings),
		"Installing into the context kind-"+clusterName+", namespace reflector\n")
	k.awaitPods(1, true)
	k.rotate("by make install")
}

// requireAlike compares the released image with the Dockerfile's.
func requireAlike(k kind, registry *Registry, image string) {
	type config struct {
		Config struct {
			User            string
			Entrypoint, Cmd []string
			ExposedPorts    map[string]struct{}
			Labels          map[string]string
		}
	}
	var released, docker config
	k.Must(json.Unmarshal([]byte(registry.Run("crane config "+image)), &released))
	k.Must(json.Unmarshal([]byte(k.run("docker", "image", "inspect", "--format={{json .}}", "reflector:"+tag)), &docker))
	assert.Equal(k.t, docker, released)

	const files = ` | tar -tv | awk '$1 !~ /^d/ { print $1, $NF }' | sort`
	saved := k.t.TempDir() + "/image.tar"
	k.run("docker", "save", "--output="+saved, "reflector:"+tag)
	want := registry.Run("crane export - - <" + saved + files)
	assert.Equal(k.t, want, registry.Run("crane export "+image+" -"+files))
	assert.Len(k.t, strings.Split(strings.TrimSpace(want), "\n"), 2, "the program and the root certificates")
}
