package integration

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const expiryMetric = "reflector_certificate_expiration_timestamp_seconds"

var (
	certificateRequests = faultproxy.Resource("certificates")
	nextYear            = time.Now().AddDate(1, 0, 0).Truncate(time.Second)
)

// Each step starts its own controller, on a cluster that has the CRD but no cert-manager.
func TestCertificates(t *testing.T) {
	shared := dedicated(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T, *Rig)
	}{
		{"the CRD comes and goes", crdComesAndGoes},
		{"a missing right changes nothing else", missingRight},
		{"a right that is taken away loses no mirror", revokedRight},
		{"mirrors outlive a Secret that is to be made again", mirrorsOutliveTheSecret},
		{"a late watch of Certificates loses no mirror", lateCertificateWatch},
		{"unlisted Certificates are unknown", unlistedCertificates},
		{"a failed resync is forgotten when the watcher goes dormant", dormantAfterFailedResync},
		{"a gateway's 404 does not uninstall the Certificates", gatewayHidesCertificates},
		{"a claimed mirror is foreign", claimedMirror},
		{"misplaced annotations get a Warning", misplacedAnnotations},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, New(t, shared.Cluster, binary)) })
	}
}

func awaitCertificateWatcher(c *Controller, healthy float64) {
	c.AwaitMetric(healthy, "reflector_watcher_healthy", "resource=certificates")
}

func crdComesAndGoes(t *testing.T, r *Rig) {
	c := r.Start(shortTimers...)
	r.Until("it has looked three times", func() bool { return c.Proxy.Count(certificateRequests) >= 3 })
	assert.Len(t, c.Lines("certificates watcher"), 1)
	assert.NotContains(t, c.AwaitStatus("/metrics", http.StatusOK), `reflector_watcher_healthy{resource="certificates"}`)

	for range 2 {
		r.InstallCRDs("certificates")
		awaitCertificateWatcher(c, 1)
		r.CreateCertificate(NewCertificate("vault/late", PushedTo("app")))
		r.Create("vault/late", Value("one"), PushedTo("app"))
		mirror := r.Await("app/late", "one")
		r.Delete("vault/late")
		c.Settle()
		r.Untouched(mirror)

		r.RemoveCRD("certificates")
		r.AwaitGone("app/late")
		awaitCertificateWatcher(c, 0)
		c.AwaitReady()
	}
	assert.Empty(t, c.Lines("level=ERROR"))
	assert.Zero(t, c.Proxy.Count(faultproxy.Resource("")), "no discovery")
	r.InstallCRDs("certificates")
}

func missingRight(t *testing.T, r *Rig) {
	r.Role = UpstreamRole()
	c := r.Start(shortTimers...)
	r.Create("vault/plain", Value("one"), PushedTo("app"))
	r.Await("app/plain", "one")
	r.Delete("vault/plain")
	r.AwaitGone("app/plain")
	c.AwaitReady()
	assert.Len(t, c.Lines(`grant the verb \"list\" on certificates`), 1)
	assert.Contains(t, c.Run("plan").Stderr, "warning: cannot list certificates")

	c.Account.Grant(LeastRole())
	awaitCertificateWatcher(c, 1)
}

func revokedRight(t *testing.T, r *Rig) {
	r.Role = LeastRole().Without("certificates", "watch")
	r.CreateCertificate(NewCertificate("vault/held", PushedTo("app")))
	held := r.Create("app/held", Value("one"), Reflects("vault/held"), Annotate("auto-reflects", "True"))
	r.Create("app/stray", Value("one"), Reflects("vault/stray"), Annotate("auto-reflects", "True"))
	c := r.Start(shortTimers...)
	r.AwaitGone("app/stray")

	c.Account.Grant(LeastRole().Without("certificates"))
	refused := certificateRequests.And(faultproxy.Verb("list")).And(faultproxy.Status(http.StatusForbidden))
	r.Until("a list is refused", func() bool { return c.Proxy.Count(refused) > 0 })
	c.Settle()
	r.Untouched(held)
	assert.Len(t, c.Lines("certificates watcher"), 1)
	r.Delete("app/held")
}

func dormantAfterFailedResync(_ *testing.T, r *Rig) {
	c := r.Start(append(shortTimers, quickResync)...)
	awaitCertificateWatcher(c, 1)
	endFailure := c.Proxy.Inject(faultproxy.Lists("certificates"), faultproxy.Answer(http.StatusInternalServerError, 0))
	c.AwaitLine("cannot list certificates")
	endRefusal := c.Proxy.Inject(certificateRequests, faultproxy.Answer(http.StatusForbidden, 0))
	c.AwaitLine("idle until")
	endFailure()
	endRefusal()
	resyncs := func() float64 { return c.Metrics().Sum("reflector_resyncs_total", "resource=certificates") }
	before := resyncs()
	r.Until("it resyncs again", func() bool { return resyncs() > before+1 })
	awaitCertificateWatcher(c, 1)
}

func gatewayHidesCertificates(_ *testing.T, r *Rig) {
	r.CreateCertificate(NewCertificate("vault/renewing", PushedTo("app")))
	held := r.Create("app/renewing", Value("one"), Reflects("vault/renewing"), Annotate("auto-reflects", "True"))
	c := r.Start(append(shortTimers, quickResync)...)
	c.Settle()
	c.Proxy.Inject(certificateRequests, foreignAnswers["a text 404"])
	r.Until("several requests are answered", func() bool {
		return c.Proxy.Count(faultproxy.Status(http.StatusNotFound)) > 4
	})
	c.CatchUp()
	r.Untouched(held)
	r.Delete("app/renewing")
	r.DeleteCertificate("vault/renewing")
}

func mirrorsOutliveTheSecret(t *testing.T, r *Rig) {
	c := r.Start()
	pair := r.KeyPair("site", nextYear)
	r.CreateCertificate(NewCertificate("vault/site", PushedTo("app,ops")))
	r.Create("vault/site", TLS(pair), PushedTo("app,ops,default"))
	r.AwaitData("default/site", pair)
	kept := r.AwaitData("app/site", pair)
	r.AwaitData("ops/site", pair)

	r.Delete("vault/site")
	r.AwaitGone("default/site")
	c.Stop()
	c = c.Start()
	c.AwaitMetric(float64(nextYear.Unix()), expiryMetric, "namespace=vault", "name=site")
	c.Settle()
	r.Untouched(kept)
	l := reader(r)
	assert.Contains(t, l.Run("status").Stdout, "held in app, ops")
	explains(r, l, "app/site", "", "app: held", "a Certificate is about to")
	explains(r, l, "vault/site", "", "is not yet issued")

	_, err := r.CertManager().Certificates("vault").Patch(r.Ctx(), "site", types.MergePatchType,
		[]byte(`{"spec":{"secretTemplate":{"annotations":{"`+Prefix+`reflection-allowed-namespaces":"app"}}}}`),
		metav1.PatchOptions{})
	require.NoError(t, err)
	r.AwaitGone("ops/site")
	r.Untouched(kept)
	r.DeleteCertificate("vault/site")
	r.AwaitGone("app/site")
	c.AwaitMetric(0, expiryMetric)
}

func lateCertificateWatch(_ *testing.T, r *Rig) {
	c := r.Start()
	awaitCertificateWatcher(c, 1)
	c.Proxy.Inject(faultproxy.Watches("certificates"), faultproxy.Silence)
	r.Create("vault/rushed", Value("one"), PushedTo("app"))
	mirror := r.Await("app/rushed", "one")
	r.CreateCertificate(NewCertificate("vault/rushed", PushedTo("app")))
	r.Delete("vault/rushed")
	c.Settle()
	r.Untouched(mirror)
}

func unlistedCertificates(_ *testing.T, r *Rig) {
	orphan := r.Create("app/orphan", Value("one"), Reflects("vault/orphan"), Annotate("auto-reflects", "True"))
	l := r.Link()
	mend := l.Proxy.Inject(certificateRequests, faultproxy.Answer(http.StatusInternalServerError, 0))
	c := l.Start()
	c.Settle()
	r.Untouched(orphan)
	mend()
	r.AwaitGone("app/orphan")
}

func claimedMirror(t *testing.T, r *Rig) {
	c := r.Start()
	r.CreateCertificate(NewCertificate("default/shared"))
	r.Create("vault/shared", Value("one"), PushedTo("app,ops,default"))
	r.AwaitWarning("vault/shared", "ClaimedByCertificate: in default:")
	r.Absent("default/shared")
	r.Await("app/shared", "one")

	r.CreateCertificate(NewCertificate("app/shared"))
	r.AwaitWarning("vault/shared", "ClaimedByCertificate: in app, default:")
	r.Must(r.Apply("cert-manager-certificates-issuing", true, "app/shared",
		Label("controller.cert-manager.io/fao", "true")))
	claimed := r.Get("app/shared")
	r.DeleteCertificate("app/shared")
	r.Change("vault/shared", Value("two"))
	r.Await("ops/shared", "two")
	c.Stop()
	c = c.Start()
	c.Settle()
	assert.Len(t, r.Warnings("vault/shared"), 2, "one for each state")
	explains(r, reader(r), "app/shared", "", "rule: ClaimedByCertificate")

	r.Delete("vault/shared")
	r.AwaitGone("ops/shared")
	c.Settle()
	r.Untouched(claimed)
}

func misplacedAnnotations(t *testing.T, r *Rig) {
	c := r.Start()
	own := NewCertificate("vault/own")
	legacy := NewCertificate("vault/legacy")
	templated := NewCertificate("vault/templated", Annotate("secret-reflection-allowed", "true"))
	own.Annotations = map[string]string{Prefix + "reflection-allowed": "true", Prefix + "reflection-auto-enabled": "true"}
	legacy.Annotations = map[string]string{Prefix + "secret-reflection-allowed": "true"}
	r.CreateCertificate(own)
	r.CreateCertificate(legacy)
	r.CreateCertificate(templated)
	r.Create("vault/own", Value("one"))

	l := reader(r)
	for _, key := range []string{"vault/own", "vault/legacy", "vault/templated"} {
		template := `secretTemplate: {annotations: {` + Prefix + `reflection-allowed: "true"`
		r.As("Certificate").AwaitWarning(key, "MisplacedAnnotation", template)
		explains(r, l, key, "", "Problem in certificate "+key, template)
	}
	c.Settle()
	assert.Len(t, r.Named("own"), 1)
}

func TestTemporaryCertificateNeverReplacesAGoodOne(t *testing.T) {
	r := lease(t)
	c := r.Start()
	good := r.KeyPair("site", nextYear)
	temporary := r.KeyPair("cert-manager.local", nextYear.AddDate(1, 0, 0))
	r.Create("vault/site", TLS(good), PushedTo("app"))
	kept := r.AwaitData("app/site", good)

	r.Change("vault/site", WithData(temporary), PushedTo("app,ops,default"))
	r.AwaitData("ops/site", temporary)
	r.AwaitWarning("vault/site", "TemporaryCertificate: in app:", "keeps its real one")
	r.AwaitWarning("vault/site", "TemporaryCertificate: in default, ops:", "as it has no valid one")
	c.AwaitMetric(float64(nextYear.Unix()), expiryMetric)
	r.Untouched(kept)

	// No event tells of an expiry.
	r.Change("ops/site", WithData(r.KeyPair("site", time.Now().Add(3*time.Second))))
	r.AwaitData("ops/site", temporary)

	renewed := r.KeyPair("site", nextYear.AddDate(2, 0, 0))
	r.Change("vault/site", WithData(renewed))
	r.AwaitData("app/site", renewed)
	c.AwaitMetric(float64(nextYear.AddDate(2, 0, 0).Unix()), expiryMetric)
}

func TestExpiryIsTheEarliestAmongASourceAndItsMirrors(t *testing.T) {
	r := lease(t)
	soon := nextYear.AddDate(0, -6, 0)
	r.Create("vault/site", TLS(r.KeyPair("site", nextYear)), PushedTo("ops"))
	r.Create("app/refused", TLS(r.KeyPair("site", soon)), Reflects("vault/site"), Annotate("reflected-at", "once"))
	r.Create("app/stranger", TLS(r.KeyPair("other", time.Now())), Reflects("vault/site"))
	r.As(ConfigMap).Create("vault/bundle", Allowed, func(o *Object) {
		o.Binary = map[string][]byte{"tls.crt": []byte(r.KeyPair("site", soon)["tls.crt"])}
	})
	r.Create("vault/private", TLS(r.KeyPair("private", soon)))
	garbage := Data{"tls.crt": "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", "tls.key": ""}
	r.Create("vault/garbage", TLS(garbage), PushedTo("ops"))

	c := r.Start()
	r.AwaitData("ops/garbage", garbage)
	c.AwaitMetric(float64(soon.Unix()), expiryMetric, "namespace=vault", "name=site")
	r.Delete("app/refused")
	c.AwaitMetric(float64(nextYear.Unix()), expiryMetric)
	assert.Len(t, c.Metrics()[expiryMetric].GetMetric(), 1)
}
