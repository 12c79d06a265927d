//go:build release

package release

import (
	"archive/zip"
	"bytes"
	"crypto/x509"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

func requireBuiltFor(t *testing.T, binary, os, arch string) {
	t.Helper()
	info, err := buildinfo.Read(strings.NewReader(binary))
	require.NoError(t, err)
	require.Subset(t, info.Settings, []debug.BuildSetting{
		{Key: "GOOS", Value: os}, {Key: "GOARCH", Value: arch}, {Key: "CGO_ENABLED", Value: "0"},
	})
}

// fileOf reads a file from an image of one platform.
func fileOf(registry *Registry, image, name string) string {
	return registry.Run("crane export " + image + " - | tar -xO " + name)
}

func checkImages(t *testing.T, registry *Registry, image string) {
	var index struct {
		Manifests []struct {
			Digest   string
			Platform struct{ OS, Architecture, Variant string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(registry.Run("crane manifest "+image)), &index))
	var platforms []string
	for _, entry := range index.Manifests {
		p := entry.Platform
		platform := strings.TrimSuffix(p.OS+"/"+p.Architecture+"/"+p.Variant, "/")
		single := "$REGISTRY/reflector@" + entry.Digest
		requireBuiltFor(t, fileOf(registry, single, "reflector"), p.OS, p.Architecture)
		roots := fileOf(registry, single, "etc/ssl/certs/ca-certificates.crt")
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM([]byte(roots)), "the image has root certificates")
		config := registry.Run("crane config " + single)
		assert.Contains(t, config, `"User":"65532:65532"`)
		assert.Contains(t, config, `"Entrypoint":["/reflector"]`)
		registry.Run("cosign verify --key=dist/cosign.pub --insecure-ignore-tlog --new-bundle-format=false " + single)
		platforms = append(platforms, platform)
	}
	assert.Equal(t, strings.Fields(registry.Run("echo $PLATFORMS")), platforms)
	require.NotEmpty(t, platforms, "run this with make test-release, which sets PLATFORMS")
}

func checkBinaries(t *testing.T, registry *Registry) {
	var plugin struct {
		Spec struct {
			Platforms []struct {
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
				URI, SHA256, Bin string
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(registry.Run("cat dist/krew.yaml")), &plugin))
	require.Len(t, plugin.Spec.Platforms, len(strings.Fields(registry.Run("echo $PLATFORMS $DESKTOPS"))))
	for _, p := range plugin.Spec.Platforms {
		target := p.Selector.MatchLabels
		archive := fmt.Sprintf("reflector-%s-%s-%s.tar.gz", version, target.OS, target.Arch)
		if target.OS == "windows" {
			archive = strings.Replace(archive, ".tar.gz", ".zip", 1)
		}
		assert.Equal(t, downloadURL+"/"+archive, p.URI)
		assert.Contains(t, registry.Run("cat dist/checksums.txt"), p.SHA256+"  "+archive+"\n")
		requireBuiltFor(t, extract(t, registry, archive, p.Bin), target.OS, target.Arch)
		if target.OS == runtime.GOOS && target.Arch == runtime.GOARCH {
			printed := registry.Run(fmt.Sprintf("tar -xf dist/%s -C %s; %[2]s/reflector version", archive, t.TempDir()))
			assert.Contains(t, printed, "reflector "+version+" (")
		}
	}
}

func extract(t *testing.T, registry *Registry, archive, name string) string {
	if !strings.HasSuffix(archive, ".zip") {
		return registry.Run("tar -xOf dist/" + archive + " " + name)
	}
	files, err := zip.OpenReader(filepath.Join(cluster.Root(), "dist", archive))
	require.NoError(t, err)
	defer files.Close()
	file, err := files.Open(name)
	require.NoError(t, err)
	var content bytes.Buffer
	_, err = content.ReadFrom(file)
	require.NoError(t, err)
	return content.String()
}

// checkFiles compares dist/ with the table in docs/releases.md. The archives are checkBinaries' to check.
func checkFiles(t *testing.T, registry *Registry) {
	summed := []string{"krew.yaml", "other-cluster.yaml", "reflector-" + version + ".tgz", "reflector.yaml"}
	others := []string{"checksums.txt", "checksums.txt.bundle", "cosign.pub", "sbom.spdx.json"}
	const withoutArchives = " | grep -v -e .tar.gz -e .zip"
	assert.ElementsMatch(t, summed, strings.Fields(registry.Run("cut -d' ' -f3 dist/checksums.txt"+withoutArchives)))
	assert.ElementsMatch(t, append(summed, others...), strings.Fields(registry.Run("ls dist"+withoutArchives)))
	assert.Contains(t, registry.Run("cat dist/sbom.spdx.json"), "k8s.io/client-go")
}
