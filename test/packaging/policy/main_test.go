//go:build chart

// Package policy tests the chart's admission policies on a real API server, as the users whom they
// concern. It needs helm and kubectl on PATH; test/tools/install gets them.
package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// site is a cluster with the chart installed, and the namespaces team, app and ops. Its Rig is an administrator's.
type site struct {
	*Rig
	t *testing.T
	// tenant may do anything in team, and pair anything in team and in app.
	tenant, pair *Rig
	controller   Account
}

var anything = Role{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}

func mayWrite(resources ...string) (role Role) {
	for _, resource := range resources {
		role = append(role, rbacv1.PolicyRule{
			APIGroups: []string{""},
			Resources: []string{resource},
			Verbs:     []string{"create", "get", "update", "patch"},
		})
	}
	return role
}

func newCluster(t *testing.T) site {
	t.Helper()
	binary, err := Build("reflector")
	require.NoError(t, err)
	s := site{Rig: Dedicated(t, binary), t: t}
	s.Namespaces("team", "app")
	s.Namespace("ops", Label("env", "prod"))
	s.tenant = s.user("tenant", nil, "team").Acting()
	s.pair = s.user("pair", nil, "team", "app").Acting()
	return s
}

func newSite(t *testing.T, helmArgs ...string) site {
	t.Helper()
	s := newCluster(t)
	s.controller = s.InstallChart(helmArgs...)
	return s
}

// user has the role in the whole cluster, and may do anything in the namespaces.
func (s site) user(name string, role Role, namespaces ...string) Account {
	account := s.AccountFor(name, role)
	for _, namespace := range namespaces {
		account.GrantIn(namespace, anything)
	}
	return account
}

// startController runs the binary as the chart's account.
func (s site) startController(flags ...string) *Controller {
	return s.LinkVia("127.0.0.1:0", s.controller).Start(flags...)
}

// admitted stands for no rule's refusal.
const admitted Rule = ""

// expect checks the answer to a write.
func (s site) expect(want Rule, err error, what string) {
	s.t.Helper()
	if want == admitted {
		assert.NoError(s.t, err, what)
	} else {
		assert.True(s.t, want.Refused(err), "%s: want a refusal with %q, got %v", what, want, err)
	}
}

func createAs(user *Rig, key string, edits ...Edit) error {
	_, err := user.DryRun().TryCreate(key, edits...)
	return err
}

func changeAs(user *Rig, key string, edits ...Edit) error {
	_, err := user.DryRun().TryChange(key, edits...)
	return err
}

func pushList(list string) Edit { return Annotate("reflection-auto-namespaces", list) }

func asConfigMap(o *Object) {
	Annotate("reflection-auto-configmap", "trust")(o)
	Annotate("reflection-configmap-keys", "value")(o)
}
