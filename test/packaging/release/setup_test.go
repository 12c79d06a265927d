//go:build release

// Package release makes whole releases to a registry on loopback whose tags are immutable, and uses them.
// It needs the tools from test/tools/install, and replaces dist/.
package release

import (
	"runtime"
	"testing"
	"time"

	. "github.com/reflector/reflector/test/harness/rig"
)

const (
	version     = "1.2.3-test"
	downloadURL = "https://example.com/downloads"
	// thisPlatform is the settings for make that build only what this machine runs.
	thisPlatform = "PLATFORMS=linux/" + runtime.GOARCH + " DESKTOPS="
)

func startRegistry(t *testing.T) *Registry {
	return (&Rig{T: t, Patience: time.Minute}).StartRegistry()
}

// newKey makes a pair of keys, and returns their path without the endings .key and .pub.
func newKey(t *testing.T, registry *Registry) string {
	key := t.TempDir() + "/cosign"
	registry.Run("COSIGN_PASSWORD= cosign generate-key-pair --output-key-prefix=" + key)
	return key
}

// releaseWith is the command that releases version, signed with the key. More settings for make may follow.
func releaseWith(key string) string {
	return "COSIGN_PASSWORD= COSIGN_KEY=" + key + ".key make release VERSION=" + version +
		" DOWNLOAD_URL=" + downloadURL + " "
}

// verification is the script from the manual, for the release in dist/.
func verification(t *testing.T, version string) string {
	return "cd dist; VERSION=" + version + "\n" + Example(t, "releases.md", "Verify a release", "sh")
}

// copyCheckout returns a folder with the sources, with other times and permissions, and without git.
func copyCheckout(t *testing.T, registry *Registry) string {
	folder := t.TempDir()
	registry.Run("umask 077; cp -R Makefile LICENSE .goreleaser.yaml go.* charts cmd hack internal " + folder)
	return folder
}
