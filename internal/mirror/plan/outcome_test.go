package plan_test

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func TestCredentialsThatComeAboutInAStubAreChecked(t *testing.T) {
	certificate, key := KeyPair(Now.Add(time.Hour))
	otherCertificate, otherKey := KeyPair(Now.Add(2 * time.Hour))
	expired, expiredKey := KeyPair(Now.Add(-time.Hour))
	renewed := "renewed\n" + certificate
	login := base64.StdEncoding.EncodeToString([]byte("user:password"))
	makesPair := Notes{annotation.TemplateFor("tls.crt"): "$(c)", annotation.TemplateFor("tls.key"): "$(k)"}
	makesLogin := Notes{annotation.TemplateFor(".dockerconfigjson"): `{"auths": {"r": {"auth": "$(auth)"}}}`}

	for name, row := range map[string]struct {
		stub               Notes
		own, before, after data
		want               plan.Reason
	}{
		"a certificate for another key than the stub's own": {
			own: data{"tls.key": key}, before: data{"tls.crt": certificate}, after: data{"tls.crt": otherCertificate},
			want: plan.BrokenValue,
		},
		"a key for another certificate than the stub's own": {
			own: data{"tls.crt": certificate}, before: data{"tls.key": key}, after: data{"tls.key": otherKey},
			want: plan.BrokenValue,
		},
		"a renewal for the stub's own key": {
			own: data{"tls.key": key}, before: data{"tls.crt": certificate}, after: data{"tls.crt": renewed},
			want: plan.ContentDiffers,
		},
		"the stub's own key is a placeholder": {
			own: data{"tls.key": ""}, before: data{"tls.crt": certificate}, after: data{"tls.crt": otherCertificate},
			want: plan.ContentDiffers,
		},
		"templates would make a mismatch": {
			stub: makesPair, before: data{"c": certificate, "k": key}, after: data{"c": certificate, "k": otherKey},
			want: plan.BrokenValue,
		},
		"templates would make an expired pair": {
			stub: makesPair, before: data{"c": certificate, "k": key}, after: data{"c": expired, "k": expiredKey},
			want: plan.BrokenValue,
		},
		"templates would make a good pair": {
			stub: makesPair, before: data{"c": certificate, "k": key}, after: data{"c": otherCertificate, "k": otherKey},
			want: plan.ContentDiffers,
		},
		"a template would make broken JSON": {
			stub: makesLogin, before: data{"auth": login}, after: data{"auth": login + "\n"}, want: plan.BrokenValue,
		},
		"a template would make another login": {
			stub: makesLogin, before: data{"auth": login}, after: data{"auth": "b3RoZXI="}, want: plan.ContentDiffers,
		},
	} {
		t.Run(name, func(t *testing.T) {
			holding := func(content data) func(*plan.Object) { return func(o *plan.Object) { o.Body = Body(content) } }
			c := NewCluster(
				With(Secret("vault/db", "", Allowed), holding(row.before)),
				With(Secret("app/db", "", Direct, row.stub), holding(row.own)))
			c.Apply(c.Decide("app/db"))
			With(c.Objects[sourceRef], holding(row.after))
			assert.Equal(t, row.want, c.Decide("app/db").Reason)
		})
	}
}
