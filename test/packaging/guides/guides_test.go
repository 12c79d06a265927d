//go:build chart

// Package guides runs the shell commands that the docs and explain print, with a
// real kubectl and jq, which test/tools/install gets.
package guides

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// shell is an administrator's, in a folder of its own.
type shell struct {
	*Rig
	dir string
}

func newShell(t *testing.T) shell {
	t.Helper()
	binary, err := Build("reflector")
	require.NoError(t, err)
	s := shell{Dedicated(t, binary), t.TempDir()}
	s.Namespaces("vault", "app", "ops")
	return s
}

func (s shell) run(script string) Result {
	cmd := exec.CommandContext(s.Ctx(), "sh", "-c", script)
	cmd.Dir = s.dir
	cmd.Env = []string{
		"PATH=" + strings.Join([]string{s.dir, filepath.Dir(s.Binary), os.Getenv("PATH")}, ":"),
		"HOME=" + s.dir,
		"KUBECONFIG=" + s.Cluster.Kubeconfig,
	}
	return Run(s.T, cmd)
}

func (s shell) write(name, text string) {
	s.Must(os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
	s.Must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o700))
}

func TestFirstGuide(t *testing.T) {
	s := newShell(t)
	s.Start("--leader-elect")
	for _, step := range []struct{ heading, prints string }{
		{"Push it to other namespaces", "1 of 1 mirror holds the present content"},
		{"Pull it into one namespace", "vault/postgres.\nexample"},
		{"Check the result", "default: not mirrored"},
	} {
		result := s.run("set -e\n" + Example(t, "mirroring.md", step.heading, "sh"))
		assert.Zero(t, result.Status, result)
		assert.Contains(t, result.Stdout, step.prints)
	}
}

func TestPullRequestCheck(t *testing.T) {
	s := newShell(t)
	check := Example(t, "pipelines.md", "Check a pull request", "sh")
	s.Start("--leader-elect")
	s.write("manifests/db.yaml",
		Manifest(Secret, "vault/db", WithData(Data{"user": "u", "password": "p"}), PushedTo("app")))
	require.Zero(t, s.run("kubectl apply -f manifests").Status)
	s.AwaitData("app/db", Data{"user": "u", "password": "p"})
	assert.Equal(t, "No changes.\n", s.run(check).Stdout)

	s.write("manifests/db.yaml", Manifest(Secret, "vault/db", WithData(Data{"user": "u"}), PushedTo("app,ops")))
	widened := s.run(check)
	assert.Zero(t, widened.Status, widened)
	assert.Contains(t, widened.Stdout, "+ ops gains user of secret vault/db\n  - app loses password of secret vault/db\n")
	require.Zero(t, s.run("kubectl apply -f manifests").Status)
	s.AwaitData("app/db", Data{"user": "u"})

	s.write("manifests/db.yaml", Manifest(Secret, "vault/db", PushedTo("app-*")))
	slipped := s.run(check)
	assert.Equal(t, 1, slipped.Status)
	assert.Contains(t, slipped.Stdout, "::error file=manifests/db.yaml,line=")
}

func TestRotationRevokesOnlyOnceNoPodHasTheOldPassword(t *testing.T) {
	s := newShell(t)
	step := func(heading string) string {
		script := Example(t, "rotation.md", heading, "sh")
		return regexp.MustCompile(`--timeout=\w+`).ReplaceAllString(script, "--timeout=$$TIMEOUT")
	}
	change, revoke := step("Change the value"), step("Restart, and revoke the old value")
	s.write("new-password", "new")
	s.write("add-password", "#!/bin/sh\n")
	s.write("revoke-old-password", "#!/bin/sh\necho revoked\n")
	s.Create("vault/db", WithData(Data{"password": "old"}), PushedTo("app,ops"))
	require.Zero(t, s.Link().Run("--once").Status)
	s.CreateDeployment("app/web", ByEnvironment, 1)
	s.StartPod("app/web-h1-0", s.NextSecond())
	s.NextSecond()
	asked := s.run("set -e\n" + step("See who has it"))
	assert.Zero(t, asked.Status, asked)
	assert.Contains(t, asked.Stdout, "needs a restart")
	assert.Equal(t, 1, s.run("TIMEOUT=1s\n"+change).Status, "no controller runs")

	s.Start("--leader-elect")
	s.write("new-password", "newer")
	assert.Contains(t, s.run("TIMEOUT=1m\n"+change).Stdout,
		"2 of 2 mirrors hold the present content of secret vault/db.\n")
	restarted := time.Now()
	assert.Equal(t, "newer", s.Get("ops/db").Data["password"])
	stalled := s.run("TIMEOUT=1s\n" + revoke)
	assert.Contains(t, stalled.Stdout, "old value in web-h1-0")
	assert.NotContains(t, stalled.Stdout, "revoked")

	s.StartPod("app/web-h1-0", restarted)
	assert.Contains(t, s.run("TIMEOUT=0s\n"+revoke).Stdout, "subPath.\nrevoked\n")
}

func TestExplainsDryRunShowsTheServersOwnWords(t *testing.T) {
	s := newShell(t)
	quotas := s.Client.CoreV1().ResourceQuotas("app")
	none := corev1.ResourceList{"secrets": resource.MustParse("0")}
	quota, err := quotas.Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "tight"},
		Spec:       corev1.ResourceQuotaSpec{Hard: none},
	}, metav1.CreateOptions{})
	s.Must(err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	_, err = quotas.UpdateStatus(t.Context(), quota, metav1.UpdateOptions{})
	s.Must(err)
	s.Until("the quota is in force", func() bool {
		return s.run("kubectl -n app create secret generic x --dry-run=server").Status != 0
	})

	s.Start()
	s.Create("vault/db", Value("one"), PushedTo("app"))
	s.AwaitWarning("vault/db", "WriteFailed")
	_, command, _ := strings.Cut(s.run("reflector explain secret/db -n vault --to app").Stdout, "who asks:\n")
	assert.Contains(t, s.run(command).Stderr, "exceeded quota: tight, requested: secrets=1")
}

func TestTemplateGuide(t *testing.T) {
	s := newShell(t)
	s.Start()
	for _, heading := range []string{"On a source", "On a stub"} {
		s.write("example.yaml", Example(t, "templates.md", heading, "yaml"))
		result := s.run("set -e\nreflector lint --strict example.yaml\nkubectl apply -f example.yaml")
		require.Zero(t, result.Status, result)
	}
	const url = "postgres://app:p%40ss%2Fw%20rd@db/orders"
	s.AwaitData("app/orders-db", Data{"URL": url})
	s.AwaitData("ops/orders-config", Data{"URL": url, "config.json": `{"database": "` + url + `"}`})
}

func TestWaveGuidePausesAfterAFailedTest(t *testing.T) {
	s := newShell(t)
	s.Start("--leader-elect")
	s.Relabel("app", "env=staging")
	s.Create("vault/db", Value("old"), PushedTo("app,ops"))
	s.AwaitCopies("db", "old", "app", "ops")
	require.Zero(t, s.run(Example(t, "waves.md", "Set up the waves", "sh")).Status)
	pipeline := Example(t, "waves.md", "Test the first wave, and pause", "sh")

	s.write("test-staging", "#!/bin/sh\nexit 1\n")
	s.Change("vault/db", Value("wrong"))
	failed := s.run(pipeline)
	assert.Equal(t, 1, failed.Status)
	assert.Contains(t, failed.Stdout, "1 of 1 mirror in wave 1 holds the present content")
	s.AwaitWarning("vault/db", "UpdatesPaused: in ops")
	assert.Equal(t, "old", s.Get("ops/db").Value())

	s.write("test-staging", "#!/bin/sh\n")
	s.Change("vault/db", Value("right"), Annotate("reflection-paused", "false"), Annotate("reflection-wave-wait", "1s"))
	passed := s.run(pipeline)
	assert.Zero(t, passed.Status, passed)
	assert.Equal(t, "right", s.Get("ops/db").Value())
}
