package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestCommandsTakeKubectlsConnectionFlags(t *testing.T) {
	r := dedicated(t)
	r.Create("vault/db", Value("one"), PushedTo("app"))
	converge(r)
	team := teamIn(r, TeamRole(), "app")
	admin := reader(r)
	const asAdmin, asTeam = "holds the present content of secret vault/db", "is filled, and not held or frozen"
	wait := func(l *Link, flags ...string) Result {
		return l.Run(append([]string{"wait", "secret/db", "-n", "app", "--timeout=0s"}, flags...)...)
	}
	assertPasses(t, wait(admin), asAdmin)
	assertPasses(t, wait(admin, "--token", team.Account.Token()), asTeam)

	root := []string{"--kubeconfig", r.Cluster.Kubeconfig}
	assertPasses(t, wait(team, root...), asAdmin)
	assertPasses(t, wait(team, append(root, "--as=system:serviceaccount:default:"+team.Account.Name)...), asTeam)
	_, err := r.Client.RbacV1().RoleBindings("app").Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "developers"},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: team.Account.Name},
		Subjects:   []rbacv1.Subject{{Kind: "Group", Name: "developers"}},
	}, metav1.CreateOptions{})
	r.Must(err)
	r.Until("the group has its Role", func() bool {
		return wait(team, append(root, "--as", "someone", "--as-group", "developers")...).Status == 0
	})
	assert.Contains(t, wait(team, append(root, "--as", "someone")...).Stderr, `grant the verb "get" on secrets`)

	ca := filepath.Join(t.TempDir(), "ca.crt")
	r.Must(os.WriteFile(ca, r.Cluster.Config.CAData, 0o600))
	team.Env = append(team.Env, "KUBECONFIG=")
	assertPasses(t,
		wait(team, "--server", r.Cluster.Config.Host, "--certificate-authority", ca, "--token", admin.Account.Token()),
		asAdmin)

	assert.Contains(t, wait(admin, "--request-timeout=1ns").Stderr, "the API server gave no answer in time")
	assertPasses(t, wait(admin, "--request-timeout=60"), asAdmin)
}

func TestEveryCommandPrintsYAMLThatEqualsItsJSON(t *testing.T) {
	r := lease(t)
	chain(r)
	converge(r)
	l := reader(r)
	for _, command := range [][]string{
		{"status", "-A"},
		{"plan"},
		{"mirrors"},
		{"access", "-A"},
		{"consumers", "-A"},
		{"adopt"},
		{"explain", "secret", "db", "-n", "vault"},
		{"wait", "secret", "db", "-n", "vault", "--pods"},
		{"lint", file(t, Manifest(Secret, "vault/db", PushedTo("*")))},
	} {
		text := l.Run(append(command, "-o", "yaml")...).Stdout
		assert.Regexp(t, `^\w+:`, text)
		converted, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		assert.JSONEq(t, l.Run(append(command, "-o", "json")...).Stdout, string(converted), command)
	}
}
