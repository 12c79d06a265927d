//go:build release

package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func requireFailure(t *testing.T, registry *Registry, script, message string) {
	t.Helper()
	result := registry.Try(script)
	require.NotZero(t, result.Status, script)
	require.Contains(t, result.Stderr, message)
}

func TestAReleaseThatFailedHalfWayIsFinishedByTheNextRun(t *testing.T) {
	registry := startRegistry(t)
	enter := "cd " + copyCheckout(t, registry) + "\n"
	release := enter + releaseWith(newKey(t, registry)) + thisPlatform

	registry.RefuseTags(".att")
	requireFailure(t, registry, release, "and run this again")
	assert.NotContains(t, registry.Run("crane ls $REGISTRY/reflector"), version, "the tag waits for the signatures")

	registry.RefuseTags("/charts/reflector/manifests/" + version)
	requireFailure(t, registry, release, "cannot write the tag "+registry.Path+"/charts/reflector:"+version)

	registry.RefuseTags("")
	registry.Run(release + "\n" + verification(t, version))
}

func TestAReleasedVersionIsNotReplaced(t *testing.T) {
	registry := startRegistry(t)
	enter := "cd " + copyCheckout(t, registry) + "\n"
	release := releaseWith(newKey(t, registry)) + thisPlatform
	registry.Run(enter + release)
	const state = "crane ls $REGISTRY/reflector; crane ls $REGISTRY/charts/reflector; sha256sum dist/*"
	before := registry.Run(enter + state)

	const taken = "/reflector:" + version + " is already released with other content; give a new VERSION"
	for _, attempt := range []struct{ script, message string }{
		{"make release VERSION=" + version + " " + thisPlatform, "set COSIGN_KEY to the first key"},
		{release + " REVISION=another", registry.Path + taken},
		{"echo '# An edit.' >>charts/reflector/values.yaml\n" + release, registry.Path + "/charts" + taken},
	} {
		requireFailure(t, registry, enter+attempt.script, attempt.message)
		assert.Equal(t, before, registry.Run(enter+state), attempt.script)
	}
}
