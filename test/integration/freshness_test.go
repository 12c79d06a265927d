package integration

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const jsonType = "application/json"

// foreignAnswers are what gateways, and API servers that were asked something else, really send.
var foreignAnswers = map[string]faultproxy.Fault{
	"a text 404":    faultproxy.Gateway(http.StatusNotFound, "text/plain", "404 page not found"),
	"a JSON 404":    faultproxy.Gateway(http.StatusNotFound, jsonType, `{"message":"no route"}`),
	"a bare Status": faultproxy.Answer(http.StatusNotFound, 0),
	"a Status about something else": faultproxy.Gateway(http.StatusNotFound, jsonType,
		`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"NotFound","code":404,"details":{"kind":"clusters","name":"c-1"}}`),
	"a text 409":   faultproxy.Gateway(http.StatusConflict, "text/plain", "conflict"),
	"a text 410":   faultproxy.Gateway(http.StatusGone, "text/plain", "gone"),
	"a login page": faultproxy.Gateway(http.StatusOK, "text/html", "<h1>Sign in</h1>"),
	"empty JSON":   faultproxy.Gateway(http.StatusOK, jsonType, "{}"),
	"a bare success": faultproxy.Gateway(http.StatusOK, jsonType,
		`{"apiVersion":"v1","kind":"Status","status":"Success"}`),
}

func TestOnlyTheAPIServerIsBelieved(t *testing.T) {
	r := lease(t)
	r.Relabel("app", "env=prod")
	c := r.Start(quickResync)
	r.Create("vault/db", Value("0"), PushedWhere("env=prod"))
	mirror := r.Await("app/db", "0")
	for name, answer := range foreignAnswers {
		reads := faultproxy.Verb("get", "list").And(faultproxy.Since(time.Now()))
		end := c.Proxy.Inject(reads, answer)
		r.Change("vault/db", Value(name))
		r.Until("each sort of read got "+name, func() bool {
			return c.Proxy.Count(reads.And(faultproxy.ContentReads)) > 0 &&
				c.Proxy.Count(reads.And(faultproxy.Lists("secrets"))) > 0 &&
				c.Proxy.Count(reads.And(faultproxy.Lists("namespaces"))) > 0
		})
		assert.InDelta(t, 1, c.Metrics().Sum("reflector_sources", "kind=secret"), 0, name)
		end()
		assert.Equal(t, mirror.UID, r.Await("app/db", name).UID, name)
	}
	assert.Zero(t, c.Proxy.Count(faultproxy.Verb("delete")))
}

func TestDeletionThatAGatewayAnswersIsMadeAgain(t *testing.T) {
	r := lease(t)
	c := r.Start()
	for name, answer := range foreignAnswers {
		r.Create("vault/db", Value(name), PushedTo("app"))
		r.Await("app/db", name)
		c.Settle()
		c.Proxy.Inject(faultproxy.Verb("delete"), answer.Once())
		r.Change("vault/db", PushedTo("nowhere"))
		r.AwaitGone("app/db")
		r.Delete("vault/db")
	}
}

func TestCreateThatALaggingServerRefusesAsTerminatingIsMadeAgain(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		c.Proxy.Inject(faultproxy.Writes, faultproxy.Gateway(http.StatusForbidden, jsonType,
			`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403,"details":{"causes":[{"reason":"NamespaceTerminating"}]}}`).Once())
		r.Create("vault/db", Value("one"), PushedTo("app"))
		r.Await("app/db", "one")
		assert.Zero(t, c.Proxy.Pending(), "the fault never struck")
	})
}

func TestLateEventDoesNotBringBackADeletedMirror(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedWhere("env=prod"))
	c.Settle()
	// The event of the creation comes after our deletion, and well before the event of that.
	c.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Lag(2*time.Second))
	r.Relabel("app", "env=prod")
	r.Await("app/db", "one")
	c.Proxy.Inject(faultproxy.Verb("delete"), faultproxy.Delay(500*time.Millisecond))
	r.Relabel("app", "env-")
	r.AwaitGone("app/db")
	c.Settle()
	assert.Equal(t, []string{"create app", "delete app"}, c.Writes())
}

func TestListPagesShrinkUntilTheServerCanFinishThem(t *testing.T) {
	r := lease(t)
	Each(r, 60, func(i int) {
		r.Create(fmt.Sprintf("ops/sh.helm.release.v1.site.v%d", i), Type("helm.sh/release.v1"), Value("x"))
	})
	r.Create("vault/db", Value("one"), PushedTo("app"))
	link := r.Link()
	link.Proxy.Inject(faultproxy.Lists("secrets").And(func(q faultproxy.Request) bool {
		limit, _ := strconv.Atoi(q.Query.Get("limit"))
		return limit > 50 || q.Query.Has("fieldSelector")
	}), faultproxy.Hang)
	c := link.Start(append(shortTimers, quickResync)...)
	r.Await("app/db", "one")
	r.Delete("ops/sh.helm.release.v1.site.v0")
	c.AwaitResyncs(2)
	assert.Zero(t, c.Metrics().Sum("reflector_resync_repairs_total"), "Helm's releases stay out of the cache")
}
