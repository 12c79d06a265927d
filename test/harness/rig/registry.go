package rig

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
)

// Registry is a real one on loopback, whose tags are immutable, and a way to run what pushes to it.
type Registry struct {
	// Path is the host and a path, as REGISTRY takes them.
	Path string

	t    T
	env  []string
	gate *tagGate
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

	gate := &tagGate{backend: &url.URL{Scheme: "http", Host: address}, taken: map[string]bool{}}
	front := httptest.NewServer(gate)
	r.T.Cleanup(front.Close)

	// Go's clients take a proxy for every host but loopback.
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		assert.Fail(r.T, "something tried to reach "+request.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	r.T.Cleanup(trap.Close)
	registry := &Registry{Path: front.Listener.Addr().String() + "/team", t: r.T, gate: gate}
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

// RefuseTags fails each push to a tag whose path, such as /v2/team/reflector/manifests/1.2.3, ends with the suffix.
// An empty suffix ends the fault.
func (g *Registry) RefuseTags(suffix string) {
	g.gate.mu.Lock()
	defer g.gate.mu.Unlock()
	g.gate.refusedSuffix = suffix
}

// tagGate stands before a registry, and refuses a second push to a tag, even of the same manifest.
type tagGate struct {
	backend *url.URL

	mu            sync.Mutex
	taken         map[string]bool
	refusedSuffix string
}

func (g *tagGate) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path := request.URL.Path
	_, reference, isManifest := strings.Cut(path, "/manifests/")
	isTag := isManifest && !strings.HasPrefix(reference, "sha256:")
	if request.Method == http.MethodPut && isTag {
		if err := g.take(path); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"errors": [{"code": "TAG_INVALID", "message": %q}]}`, err)
			return
		}
	}
	httputil.NewSingleHostReverseProxy(g.backend).ServeHTTP(w, request)
}

// take uses up the tag at the path.
func (g *tagGate) take(path string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusedSuffix != "" && strings.HasSuffix(path, g.refusedSuffix) {
		return fmt.Errorf("the test refuses %s", path)
	}
	if g.taken[path] {
		return fmt.Errorf("%s already exists, and tags are immutable", path)
	}
	g.taken[path] = true
	return nil
}
