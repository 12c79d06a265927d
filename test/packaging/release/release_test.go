//go:build release

// Package release makes a whole release to a registry on loopback, and uses it. It
// needs the tools from test/tools/install, and replaces dist/.
package release

import (
	"archive/zip"
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

const version = "1.2.3-test"

func requireBuiltFor(t *testing.T, binary, os, arch string) {
	t.Helper()
	info, err := buildinfo.Read(strings.NewReader(binary))
	require.NoError(t, err)
	require.Subset(t, info.Settings, []debug.BuildSetting{
		{Key: "GOOS", Value: os}, {Key: "GOARCH", Value: arch}, {Key: "CGO_ENABLED", Value: "0"},
	})
}

func TestRelease(t *testing.T) {
	r := Dedicated(t, "")
	keys := t.TempDir()
	registry := r.StartRegistry()
	release := fmt.Sprintf("COSIGN_PASSWORD= COSIGN_KEY=%s/cosign.key make release VERSION=%s", keys, version)
	registry.Run("cd " + keys + "; COSIGN_PASSWORD= cosign generate-key-pair; " +
		"COSIGN_PASSWORD= cosign generate-key-pair --output-key-prefix=other")
	registry.Run(release)
	image := "$REGISTRY/reflector:" + version
	digest := strings.TrimSpace(registry.Run("crane digest " + image))

	verify := "cd dist; VERSION=" + version + "\n" + Example(t, "releases.md", "Verify a release", "sh")
	registry.Run("cmp dist/cosign.pub " + keys + "/cosign.pub\n" + verify)
	assert.NotZero(t, registry.Try(strings.Replace(verify, "cosign.pub", keys+"/other.pub", 1)).Status,
		"another key must not do")
	assert.Contains(t, registry.Run("cat dist/sbom.spdx.json"), "k8s.io/client-go")

	checkImages(t, registry, image)
	checkBinaries(t, registry)

	want := registry.Path + "/reflector:" + version + "@" + digest
	assert.Contains(t, registry.Run("cat dist/reflector.yaml"), want)
	for _, helm := range []string{"helm", "helm3"} {
		registry.Run(fmt.Sprintf("KUBECONFIG=%s %s install %[2]s oci://$REGISTRY/charts/reflector --version=%s "+
			"--plain-http --values=charts/reflector/values-production.yaml",
			r.Cluster.Kubeconfig, helm, version))
		deployment, err := r.Client.AppsV1().Deployments("default").Get(t.Context(), helm+"-reflector", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, want, deployment.Spec.Template.Spec.Containers[0].Image)
	}

	// From another folder, with other times and permissions, and with a key that is thrown away.
	identity := "crane digest " + image + "; crane digest $REGISTRY/charts/reflector:" + version +
		"; cat dist/checksums.txt"
	first := registry.Run(identity)
	clone := fmt.Sprintf("revision=$(git rev-parse HEAD || echo unknown); umask 077; "+
		"cp -R Makefile LICENSE go.* charts cmd hack internal %s; cd %[1]s\n", t.TempDir())
	assert.Equal(t, first, registry.Run(
		clone+"TZ=Asia/Tokyo make release REVISION=$revision VERSION="+version+" >&2\n"+identity+"\n{\n"+verify+"} >&2"))
}

func checkImages(t *testing.T, registry *Registry, image string) {
	var index struct {
		Manifests []struct {
			Platform struct{ OS, Architecture, Variant string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(registry.Run("crane manifest "+image)), &index))
	var platforms []string
	for _, entry := range index.Manifests {
		p := entry.Platform
		platform := strings.TrimSuffix(p.OS+"/"+p.Architecture+"/"+p.Variant, "/")
		requireBuiltFor(t, registry.Run("crane export --platform="+platform+" "+image+" - | tar -xO reflector"), p.OS,
			p.Architecture)
		platforms = append(platforms, platform)
	}
	assert.Equal(t, []string{"linux/amd64", "linux/arm64", "linux/arm/v7"}, platforms)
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
		assert.Contains(t, registry.Run("cat dist/checksums.txt"), p.SHA256+"  "+p.URI+"\n")
		target := p.Selector.MatchLabels
		requireBuiltFor(t, extract(t, registry, p.URI, p.Bin), target.OS, target.Arch)
		if target.OS == runtime.GOOS && target.Arch == runtime.GOARCH {
			assert.Contains(t, registry.Run(fmt.Sprintf("tar -xf dist/%s -C %s; %[2]s/reflector version", p.URI, t.TempDir())),
				"reflector "+version+" (")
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

func TestBadInputIsRefusedBeforeAnythingIsBuilt(t *testing.T) {
	registry := (&Rig{T: t, Patience: time.Minute}).StartRegistry()
	for command, want := range map[string]string{
		"make release REGISTRY=":                     "give REGISTRY as host/path",
		"make install REGISTRY=team":                 "give REGISTRY as host/path",
		"make release VERSION=latest":                "give VERSION as 1.2.3",
		"KUBECONFIG=" + os.DevNull + " make install": "no current context",
	} {
		result := registry.Try(command)
		assert.NotZero(t, result.Status, command)
		assert.Contains(t, result.Stderr, want)
		assert.NotContains(t, result.Stderr, "Building")
	}
}

func TestInstallFromACloneKnowsItsCommit(t *testing.T) {
	registry := (&Rig{T: t, Patience: time.Minute}).StartRegistry()
	clone := t.TempDir()
	output := registry.Run(fmt.Sprintf(`cp -R go.* cmd internal %s; cd %[1]s
git init --quiet; git add .; git -c user.name=test -c user.email=test@example.com commit --quiet --message=test
git rev-parse --short=12 HEAD
CGO_ENABLED=0 GOBIN=$PWD/.git/bin go install -trimpath -buildvcs=auto ./cmd/reflector; .git/bin/reflector version`,
		clone))
	commit, printed, _ := strings.Cut(output, "\n")
	assert.Contains(t, printed, "commit "+commit)
}
