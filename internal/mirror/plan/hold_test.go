package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

func certificateFor(secret string, template ...notes) []*certmanager.Certificate {
	return []*certmanager.Certificate{{Secret: refOf(secret), Template: object(secret, "", template...).Rules}}
}

// Its source has been missing for a minute.
func TestWhatKeepsAnOrphan(t *testing.T) {
	for name, row := range map[string]struct {
		arrange func(*world)
		action  Action
		held    Hold
	}{
		"nothing":                   {func(*world) {}, Delete, ""},
		"a template that wants it":  {func(w *world) { w.certificates = certificateFor("vault/db", pushed) }, None, ForCertificate},
		"a template that does not":  {func(w *world) { w.certificates = certificateFor("vault/db", allowed) }, Delete, ""},
		"a template with a mistake": {func(w *world) { w.certificates = certificateFor("vault/db", pushed, notes{rules.Keys: ""}) }, None, ForUnknown},
		"another Secret's template": {func(w *world) { w.certificates = certificateFor("ops/db", pushed) }, Delete, ""},
		"unlisted Certificates":     {func(w *world) { w.unlisted = true }, None, ForUnknown},
		"a claim":                   {func(w *world) { w.certificates = certificateFor("app/db") }, None, ""},
		"cert-manager's own write":  {func(w *world) { w.objects[refOf("app/db")].Issued = true }, None, ""},
		"a grace that lasts":        {func(w *world) { w.scope.DeleteGrace = time.Hour }, None, ForGrace},
		"a grace that has passed":   {func(w *world) { w.scope.DeleteGrace = time.Second }, Delete, ""},
	} {
		w := newWorld(object("app/db", "old", automatic))
		row.arrange(w)
		d := Decide(w.World(), refOf("app/db"))
		assert.Equal(t, row.action, d.Action, name)
		assert.Equal(t, row.held, d.Held, name)
	}
}

func TestUnlistedCertificatesStopOnlyAMirrorThatLooksClaimed(t *testing.T) {
	w := newWorld(object("vault/db", "new", pushed), object("app/db", "old", automatic),
		object("ops/db", "old", automatic, notes{"cert-manager.io/certificate-name": "db"}))
	w.unlisted = true
	assert.Equal(t, Update, Decide(w.World(), refOf("app/db")).Action)
	assert.Equal(t, None, Decide(w.World(), refOf("ops/db")).Action)
}
