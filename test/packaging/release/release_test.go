//go:build release

package release

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestTwoReleasesInstallAndMirror(t *testing.T) {
	r := Dedicated(t, "")
	registry := r.StartRegistry()
	key := newKey(t, registry)

	registry.Run(releaseWith(key))
	verify := verification(t, version)
	registry.Run("cmp dist/cosign.pub " + key + ".pub\n" + verify)
	stranger := strings.Replace(verify, "cosign.pub", newKey(t, registry)+".pub", 1)
	assert.NotZero(t, registry.Try(stranger).Status, "another key must not do")
	checkImages(t, registry, "$REGISTRY/reflector:"+version)
	checkBinaries(t, registry)
	checkFiles(t, registry)
	checkReproduced(t, registry, key)

	r.Namespaces("vault", "app")
	r.Create("vault/released", Value("one"), PushedTo("app"))
	installAndRun(r, registry, "helm", version)
	r.Await("app/released", "one")

	// The second release has no COSIGN_KEY, so its key is thrown away.
	const next = "1.2.4-test"
	registry.Run("make release VERSION=" + next + " " + thisPlatform)
	registry.Run(verification(t, next))
	r.Change("vault/released", Value("two"))
	installAndRun(r, registry, "helm3", next)
	r.Await("app/released", "two")

	tags := strings.Fields(registry.Run("crane ls $REGISTRY/reflector | grep -v ^sha256-"))
	assert.ElementsMatch(t, []string{version, next}, tags)
}

// checkReproduced releases the version again, from another folder and with another umask and time zone.
func checkReproduced(t *testing.T, registry *Registry, key string) {
	enter := "revision=$(git rev-parse HEAD || echo unknown); cd " + copyCheckout(t, registry) + "\n"
	release := "umask 077; TZ=Asia/Tokyo " + releaseWith(key) + "REVISION=${REVISION:-$revision}\n"
	registry.Run(enter + release + verification(t, version))
	assert.Equal(t, registry.Run("cat dist/checksums.txt"), registry.Run(enter+"cat dist/checksums.txt"))
}

// installAndRun installs the pushed chart. The cluster has no node, so the test then does a kubelet's part:
// it pulls the Deployment's image, and runs the program in it once, with the chart's account.
func installAndRun(r *Rig, registry *Registry, helm, version string) {
	r.Tool(helm, "install", helm, "oci://"+registry.Path+"/charts/reflector", "--version="+version, "--plain-http",
		"--values="+Chart()+"/values-production.yaml")
	name := helm + "-reflector"
	image := r.Tool("kubectl", "get", "deployment/"+name, "--output=jsonpath={..containers[0].image}")
	digest := strings.TrimSpace(registry.Run("crane digest $REGISTRY/reflector:" + version))
	assert.Equal(r.T, registry.Path+"/reflector:"+version+"@"+digest, image)
	assert.Contains(r.T, registry.Run("cat dist/reflector.yaml"), image)

	root := r.T.TempDir()
	registry.Run(fmt.Sprintf("crane export --platform=linux/%s %s - | tar -x -C %s", runtime.GOARCH, image, root))
	r.Binary = root + "/reflector"
	link := r.LinkVia("", r.AccountNamed(name))
	assert.Contains(r.T, link.Run("version").Stdout, "reflector "+version+" (")
	// The account's rights come into force a moment after Helm has written them.
	r.Eventually(func() error {
		if once := link.Run("--once"); once.Status != 0 {
			return fmt.Errorf("reflector --once failed: %s", once.Stderr)
		}
		return nil
	})
}
