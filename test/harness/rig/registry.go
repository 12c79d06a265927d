package rig

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
)

// Registry is a real one on loopback, and a way to run what pushes to it.
type Registry struct {
	// Path is the host and a path, as REGISTRY takes them.
	Path string

	t   T
	env []string
}

// StartRegistry needs docker-registry on PATH. The test fails if a command tries to reach any other host.
func (r *Rig) StartRegistry() *Registry {
	r.T.Helper()
	dir := r.T.TempDir()
	address := cluster.FreeAddress()
	config := fmt.Sprintf("{version: 0.1, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q}}", dir, address)
	r.Must(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	process, err := cluster.Spawn(exec.CommandContext(r.Ctx(), "docker-registry", "serve",
		filepath.Join(dir, "config.yaml")), filepath.Join(dir, "log"))
	r.Must(err)
	r.T.Cleanup(process.Kill)
	r.Eventually(func() error {
		conn, err := new(net.Dialer).DialContext(r.Ctx(), "tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	})

	// Go's clients take a proxy for every host but loopback.
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		assert.Fail(r.T, "something tried to reach "+request.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	r.T.Cleanup(trap.Close)
	registry := &Registry{Path: address + "/team", t: r.T}
	registry.env = append(os.Environ(), "REGISTRY="+registry.Path, "GOPROXY=off", "DOCKER_CONFIG="+dir, "COSIGN_KEY=",
		"ACTIONS_ID_TOKEN_REQUEST_URL=", "NO_PROXY=", "no_proxy=")
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		registry.env = append(registry.env, name+"="+trap.URL)
	}
	return registry
}

// Try runs a shell script at the root of the checkout, with REGISTRY set.
func (g *Registry) Try(script string) Result {
	cmd := exec.CommandContext(new(Rig).Ctx(), "bash", "-c", "set -eo pipefail\n"+script)
	cmd.Dir = cluster.Root()
	cmd.Env = g.env
	return Run(g.t, cmd)
}

// Run is Try that must succeed. It returns the output.
func (g *Registry) Run(script string) string {
	g.t.Helper()
	result := g.Try(script)
	require.Zero(g.t, result.Status, "%s\n%s%s", script, result.Stdout, result.Stderr)
	return result.Stdout
}
