package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const watched = "--watch-namespaces=vault,app,ops"

// linkWithRoles has the role in each of the watched namespaces, and no right beyond them.
func linkWithRoles(r *Rig, role Role) *Link {
	account := r.AccountFor("reflector", nil)
	for _, namespace := range []string{"vault", "app", "ops"} {
		account.GrantIn(namespace, role)
	}
	return r.LinkVia("127.0.0.1:0", account)
}

func TestWatchedNamespaceCanOptOut(t *testing.T) {
	r := lease(t)
	r.Reannotate("app", "reflection-auto-disabled=true")
	l := linkWithRoles(r, NamespacedRole())
	c := l.Start(append([]string{watched}, shortTimers...)...)
	r.Create("vault/db", Value("one"), Pushed)
	r.AwaitCopies("db", "one", "ops")
	assert.Empty(t, c.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
	assert.Zero(t, c.Proxy.Count(faultproxy.In("")), "no request is cluster-wide")

	assert.Equal(t, "No changes.\n", l.Run("plan", watched).Stdout)
	assert.Zero(t, l.Run("status", watched).Status)
	assert.Contains(t, l.Run("explain", "secret/db", "-n", "vault", "--to=app", watched).Stdout, "has opted out")
	optOut := "{apiVersion: v1, kind: Namespace, metadata: {name: ops, " +
		"annotations: {" + Prefix + "reflection-auto-disabled: 'true'}}}"
	assert.Contains(t, l.Run("plan", watched, "-f", file(t, optOut)).Stdout, "1 to delete")

	r.Create("app/pulled", Reflects("vault/db"))
	r.Await("app/pulled", "one")

	r.Reannotate("ops", "reflection-auto-disabled=true")
	r.Reannotate("app", "reflection-auto-disabled-")
	r.AwaitCopies("db", "one", "app")

	mirror := r.Get("app/db")
	r.Reannotate("app", "reflection-auto-disabled=yes")
	r.As("Namespace").AwaitWarning("app/app", "not a boolean")
	r.Untouched(mirror)
}

func TestOptOutCountsBeforeTheNextPoll(t *testing.T) {
	r := lease(t)
	c := linkWithRoles(r, NamespacedRole()).Start(watched, "--stale-after=1h")
	r.Reannotate("app", "reflection-auto-disabled=true")
	r.Create("vault/db", Value("one"), Pushed)
	r.Await("ops/db", "one")
	c.SettleIn("vault")
	assert.NotContains(t, c.Writes(), "create app")
}

func TestWatchedNamespaceThatCannotBeReadGetsNoNewMirror(t *testing.T) {
	r := lease(t)
	r.Create("vault/old", Value("one"), PushedTo("app"))
	require.Zero(t, r.Link().Run("--once").Status)
	c := linkWithRoles(r, NamespacedRole().Without("namespaces")).Start(append([]string{watched}, shortTimers...)...)
	r.Create("vault/new", Value("one"), PushedTo("app"))
	r.AwaitWarning("vault/new", "NamespaceUnreadable: in app:", `add the verb "get"`)
	r.Absent("app/new")
	r.Change("vault/old", Value("two"))
	r.Await("app/old", "two")

	c.Account.Grant(UpstreamRole())
	r.Await("app/new", "one")
}

func TestWatchedNamespacesFollowNoLabels(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("one"), Pushed)
	r.Create("vault/selected", Value("one"), PushedWhere("!env"))
	c := r.Start(append([]string{"--watch-namespaces=vault,app,late"}, shortTimers...)...)
	r.AwaitCopies("db", "one", "app")
	r.AwaitWarning("vault/selected", "--watch-namespaces")
	r.Namespace("late")
	r.AwaitCopies("db", "one", "app", "late")
	r.AwaitCopies("selected", "")

	c.Proxy.Inject(faultproxy.In("late"), faultproxy.Answer(http.StatusForbidden, 0))
	c.AwaitUnready("secrets watcher in late")
	r.Change("vault/db", Value("two"))
	r.Await("app/db", "two")

	c.Proxy.Inject(faultproxy.Resource("namespaces"), faultproxy.Answer(http.StatusServiceUnavailable, 0))
	c.AwaitUnready("the Namespace app")
}

// It takes this many watchers for their turns to outlast the start of the process.
func TestWatchedNamespacesAreStaggered(t *testing.T) {
	namespaces := make([]string, 100)
	for i := range namespaces {
		namespaces[i] = fmt.Sprintf("team-%02d", i)
	}
	l := lease(t).Link()
	launched := time.Now()
	c := l.Start("--kinds=configmaps", "--watch-namespaces="+strings.Join(namespaces, ","))
	lists := c.Proxy.Requests(faultproxy.Resource("configmaps"))
	for turn, namespace := range namespaces {
		first := lists[slices.IndexFunc(lists, faultproxy.In(namespace))]
		require.Greater(t, first.At.Sub(launched), time.Duration(turn)*50*time.Millisecond, "%s waits its turn", namespace)
	}
}
