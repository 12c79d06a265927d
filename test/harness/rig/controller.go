package rig

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
)

// Controller is a running binary.
type Controller struct {
	*Link
	*cluster.Process
	Address string
	// Stopped is set once the test has ended the process on purpose.
	Stopped bool
}

// Start runs the controller on a new Link, and waits until it is ready.
func (r *Rig) Start(flags ...string) *Controller {
	r.T.Helper()
	return r.Link().Start(flags...)
}

// Start is Launch, and waits until the controller is ready.
func (l *Link) Start(flags ...string) *Controller {
	l.rig.T.Helper()
	c := l.Launch(flags...)
	c.AwaitReady()
	return c
}

// Launch runs the controller. The test fails if it ends by itself.
func (l *Link) Launch(flags ...string) *Controller {
	l.rig.T.Helper()
	address := cluster.FreeAddress()
	return l.Adopt(l.Command(append([]string{"--listen", address}, flags...)...), address)
}

// Adopt is Launch for a command that the caller has prepared.
func (l *Link) Adopt(cmd *exec.Cmd, address string) *Controller {
	t := l.rig.T
	t.Helper()
	process, err := cluster.Spawn(cmd, filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	c := &Controller{Link: l, Process: process, Address: address}
	t.Cleanup(func() {
		assert.True(t, c.Stopped || c.Running(), "the controller ended by itself")
		c.Kill()
		if log := c.Log(); t.Failed() {
			t.Logf("the controller's log:\n%s", log[max(0, len(log)-8000):])
		}
	})
	return c
}

// Kill sends SIGKILL.
func (c *Controller) Kill() {
	c.Stopped = true
	c.Process.Kill()
}

// Terminate sends SIGTERM, and does not wait.
func (c *Controller) Terminate() {
	c.Stopped = true
	_ = c.Cmd.Process.Signal(syscall.SIGTERM)
}

// AwaitExit waits for the end, which must be a clean one.
func (c *Controller) AwaitExit() {
	c.rig.T.Helper()
	c.rig.Until("the controller has exited", func() bool { return !c.Running() })
	require.Zero(c.rig.T, c.ProcessState.ExitCode(), "exit status")
}

// Stop is Terminate and AwaitExit.
func (c *Controller) Stop() {
	c.rig.T.Helper()
	c.Terminate()
	c.AwaitExit()
}

// Get fetches one of the controller's routes. The status is zero if nothing answers.
func (c *Controller) Get(path string) (status int, body string) {
	request, err := http.NewRequestWithContext(c.rig.Ctx(), http.MethodGet, "http://"+c.Address+path, http.NoBody)
	c.rig.Must(err)
	request.Header.Set("Accept-Encoding", "identity") // Compression would be much of what polling costs.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

// AwaitStatus waits until the route answers with the status and all the texts.
func (c *Controller) AwaitStatus(path string, want int, texts ...string) (body string) {
	c.rig.T.Helper()
	c.rig.Eventually(func() error {
		require.True(c.rig.T, c.Running(), "the controller has ended")
		var status int
		status, body = c.Get(path)
		if status != want || !containsAll(body, texts) {
			return fmt.Errorf("%s answers %d: %s", path, status, body)
		}
		return nil
	})
	return body
}

// AwaitReady waits for /readyz.
func (c *Controller) AwaitReady() {
	c.rig.T.Helper()
	c.AwaitStatus("/readyz", http.StatusOK)
}

// AwaitUnready waits until /readyz fails and names all the texts.
func (c *Controller) AwaitUnready(texts ...string) (body string) {
	c.rig.T.Helper()
	return c.AwaitStatus("/readyz", http.StatusServiceUnavailable, texts...)
}

// Lines returns the log lines that hold all the texts.
func (c *Controller) Lines(texts ...string) (lines []string) {
	for line := range strings.Lines(c.Log()) {
		if containsAll(line, texts) {
			lines = append(lines, line)
		}
	}
	return lines
}

// AwaitLine waits for a log line that holds all the texts.
func (c *Controller) AwaitLine(texts ...string) {
	c.rig.T.Helper()
	c.rig.Until(fmt.Sprintf("the log says %q", texts), func() bool { return c.Lines(texts...) != nil })
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// Writes lists the attempts to write a Secret or ConfigMap, as "verb namespace", but for canaries.
func (l *Link) Writes() (writes []string) {
	for _, request := range l.Proxy.Requests(faultproxy.Writes) {
		if !strings.HasPrefix(request.Name, "canary-") {
			writes = append(writes, request.Verb+" "+request.Namespace)
		}
	}
	return writes
}
