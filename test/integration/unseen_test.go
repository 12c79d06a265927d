package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file has the things that a command may be unable to see.

// assertNotChecked runs each command as text and as JSON.
func assertNotChecked(t *testing.T, l *Link, want string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		text := l.Run(strings.Fields(command)...)
		assertFails(t, text, "This is incomplete")
		assert.Contains(t, text.Stderr, want, command)
		data := l.Run(strings.Fields(command + " -o=json")...)
		assertFails(t, data, `"notChecked"`)
		assert.NotRegexp(t, `"(inSync|arrived)": true`, data.Stdout)
	}
}

func assertSucceed(t *testing.T, l *Link, commands ...string) {
	t.Helper()
	for _, command := range commands {
		result := l.Run(strings.Fields(command)...)
		assert.Zero(t, result.Status, "%s: %v", command, result)
	}
}

func withRole(r *Rig, role Role) *Link {
	other := r.As(r.Kind)
	other.Role = role
	return other.Link()
}

func TestNoCommandSucceedsWithoutTheClustersThatASourceNames(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("one"), PushedTo("app"), InClusters("east,west"))
	r.Create("vault/local", Value("one"), PushedTo("ops"))
	converge(r)

	l := reader(r)
	// The wait has its default timeout, which outlasts the rig's patience.
	const waitFor = "wait -n vault secret/"
	assertNotChecked(t, l, "other clusters (east, west); give --clusters-kubeconfig",
		"status", "status -n app", "plan", "mirrors", "mirrors -n vault secret/db", "explain -n vault secret/db", waitFor+"db",
		"access -n vault secret/db", "access -n app", "consumers -n vault secret/db")
	assert.Contains(t, l.Run(strings.Fields(waitFor+"db")...).Stdout, "secret east:*/db: unknown")
	assertSucceed(t, l, "status -n ops", "mirrors -n vault secret/local", "explain -n vault secret/local", waitFor+"local")

	r.Change("vault/db", Annotate("reflection-allowed", "false"))
	assertNotChecked(t, l, "other clusters (east, west)", "mirrors -n vault secret/db", waitFor+"db")
}

func TestARightThatIsMissingFailsTheCommandsThatNeedIt(t *testing.T) {
	r := dedicated(t)
	r.Create("vault/db", Value("one"), PushedTo("app"))
	converge(r)
	aboutTheController := []string{"status", "plan", "explain -n vault secret/db"}
	aboutCopies := []string{"mirrors", "wait -n vault secret/db"}

	noCertificates := withRole(r, ReadOnlyRole().Without("certificates"))
	assertSucceed(t, noCertificates, aboutTheController...)
	r.InstallCRDs("certificates")
	r.Until("the server lists the new API", func() bool { return noCertificates.Run("plan").Status == 1 })
	assertNotChecked(t, noCertificates, `grant the verb "list" on certificates`, aboutTheController...)
	assertSucceed(t, noCertificates, aboutCopies...)

	noLeases := withRole(r, ReadOnlyRole().Without("leases"))
	assertNotChecked(t, noLeases, "nor whether it is running", aboutTheController...)
	assertSucceed(t, noLeases, aboutCopies...)
	assertNotChecked(t, reader(r), "the Lease that the flags name does not exist", "status --leader-elect-lease=typo")
	noDeployments := withRole(r, ReadOnlyRole().Without("deployments"))
	assertNotChecked(t, noDeployments, "cannot list deployments", "adopt")

	r.Create("vault/old", Value("one"), replicator("replicate-to", "app"))
	refused := noDeployments.Run("adopt", "--apply")
	assert.Equal(t, 2, refused.Status)
	assert.Contains(t, refused.Stderr, "an old controller may be running unseen")

	r.Change("vault/db", Value("two"))
	assertNotChecked(t, withRole(r, ReadOnlyRole().Without("events")), "cannot list events", "explain -n vault secret/db")
}

func TestCopiesOutsideTheWatchedNamespacesNeedARightToLook(t *testing.T) {
	r := lease(t)
	const watched = "--watch-namespaces=app,vault"
	r.Start("--leader-elect", watched)
	r.Create("vault/db", Value("one"), PushedTo("app"))
	r.Await("app/db", "one")

	l := withRole(r, ReadOnlyRole().Without("secrets").Without("configmaps"))
	for _, namespace := range []string{"vault", "app"} {
		l.Account.GrantIn(namespace, NamespacedRole())
	}
	assertNotChecked(t, l, "outside the controller's --watch-namespaces", "mirrors", "wait -n vault secret/db")
	assertSucceed(t, l, "mirrors "+watched, "wait -n vault secret/db "+watched)
}

func TestStatusSaysFirstThatTheControllerHasDied(t *testing.T) {
	r := dedicated(t)
	c := r.Start("--leader-elect", "--leader-elect-namespace=ops")
	r.Create("vault/db", Value("one"), PushedTo("app"))
	r.Await("app/db", "one")
	l := reader(r)
	require.Zero(t, l.Run("status").Status)

	c.Kill()
	leases := r.Client.CoordinationV1().Leases("ops")
	held, err := leases.Get(t.Context(), "reflector", metav1.GetOptions{})
	r.Must(err)
	held.Spec.RenewTime.Time = held.Spec.RenewTime.Add(-20 * time.Second)
	_, err = leases.Update(t.Context(), held, metav1.UpdateOptions{})
	r.Must(err)

	for _, args := range [][]string{{"status"}, {"status", "-n", "app"}, {"status", "secret/db", "-n", "vault"}} {
		result := l.Run(args...)
		assert.Equal(t, 1, result.Status)
		assert.Regexp(t, "^No controller is running: the Lease ops/reflector", result.Stdout)
	}
	assertFails(t, l.Run("status", "-o=json"), `"alive": false`)
}

func TestStatusOfOneObjectNeverPassesByDefault(t *testing.T) {
	r := lease(t)
	chain(r)
	r.Create("vault/plain", Value("one"))
	converge(r)
	r.Change("vault/db", Value("two"))

	l := reader(r)
	assertFails(t, l.Run("status", "secret/end", "-n", "default"), "other content")
	assertFails(t, l.Run("status", "-n", "default"), "other content")
	plain := l.Run("status", "secret/plain", "-n", "vault")
	assert.Equal(t, 2, plain.Status)
	assert.Contains(t, plain.Stderr, "is not a source")
}
