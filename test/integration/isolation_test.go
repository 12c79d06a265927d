package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/isolation"
)

func TestIsolation(t *testing.T) {
	t.Parallel()
	for _, scenario := range isolation.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			rig := lease
			if scenario.Dedicated {
				rig = dedicated
			}
			scenario.Play(&isolation.Stage{Rig: rig(t), Divisor: 50})
		})
	}
}

func TestFanOutIsLoggedAsOneLine(t *testing.T) {
	r := lease(t)
	r.Namespaces(Numbered("t", 3)...)
	r.Create("vault/db", Value("one"), PushedTo("t-.*"))
	for _, namespace := range []string{"app", "ops"} {
		r.Create(namespace+"/db", Reflects("vault/db"), Annotate("auto-reflects", "True"))
	}
	log := r.Link().Run("--once", "--log-level=debug").Stderr
	assert.Regexp(t, `level=INFO msg="wrote mirrors" kind=secret source=vault/db created=3 updated=0 replaced=0 `+
		`deleted=2 deletedIn=app,ops`, log)
	assert.Regexp(t, `level=DEBUG msg="wrote a mirror" .* mirror=t-0/db`, log)
	assert.NotRegexp(t, `level=INFO msg="wrote a mirror"`, log)
}
