//go:build release

package release

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadInputIsRefusedBeforeAnythingIsBuilt(t *testing.T) {
	registry := startRegistry(t)
	for command, want := range map[string]string{
		"make release REGISTRY=":                         "give REGISTRY as host/path",
		"make install REGISTRY=team":                     "give REGISTRY as host/path",
		"make release VERSION=latest":                    "give VERSION as 1.2.3",
		"make release PLATFORMS=":                        "give PLATFORMS with spaces",
		"make install PLATFORMS=linux/amd64,linux/arm64": "give PLATFORMS with spaces",
		"COSIGN_KEY=missing.key make release":            "check COSIGN_KEY",
		"KUBECONFIG=" + os.DevNull + " make install":     "no current context",
	} {
		result := registry.Try(command)
		assert.NotZero(t, result.Status, command)
		assert.Contains(t, result.Stderr, want)
		assert.NotContains(t, result.Stderr, "Building")
	}
}
