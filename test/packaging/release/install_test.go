//go:build release

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestInstallRunsAgainOnTheSameCommit(t *testing.T) {
	r := Dedicated(t, "")
	registry := r.StartRegistry()
	clone := copyCheckout(t, registry)
	// No pod runs on this cluster, and Helm waits for none of a CronJob's.
	r.Must(os.WriteFile(filepath.Join(clone, "values.yaml"), []byte("cron: {enabled: true}"), 0o600))
	install := func() (image string) {
		registry.Run(fmt.Sprintf("KUBECONFIG=%s make -C %s install NAMESPACE=default VALUES=values.yaml %s",
			r.Cluster.Kubeconfig, clone, thisPlatform))
		return r.Tool("kubectl", "get", "cronjob/reflector", "--output=jsonpath={..containers[0].image}")
	}

	first := install()
	assert.Equal(t, first, install())

	registry.Run("echo 'func init() { release += \"-edited\" }' >>" + clone + "/cmd/reflector/main.go")
	edited := install()
	assert.NotEqual(t, first, edited)
	for _, image := range []string{first, edited} {
		tag, digest, _ := strings.Cut(image, "@")
		assert.Equal(t, digest+"\n", registry.Run("crane digest "+tag))
	}
}

func TestInstallFromACloneKnowsItsCommit(t *testing.T) {
	registry := startRegistry(t)
	clone := t.TempDir()
	output := registry.Run(fmt.Sprintf(`cp -R go.* cmd internal %s; cd %[1]s
git init --quiet; git add .; git -c user.name=test -c user.email=test@example.com commit --quiet --message=test
git rev-parse --short=12 HEAD
CGO_ENABLED=0 GOBIN=$PWD/.git/bin go install -trimpath -buildvcs=auto ./cmd/reflector; .git/bin/reflector version`,
		clone))
	commit, printed, _ := strings.Cut(output, "\n")
	assert.Contains(t, printed, "commit "+commit)
}
