package plan_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/problem"
)

func TestMirrorPastTheServersLimitsIsNotWritten(t *testing.T) {
	text := func(kib int) string { return strings.Repeat("x", kib<<10) }
	copying := Notes{annotation.CopyAnnotations: "true", "example.com/large": text(200)}
	for name, row := range map[string]struct {
		source, mirror *plan.Object
		fits           bool
	}{
		"data at the limit": {
			Secret("vault/db", text(512), Allowed),
			Secret("app/db", "", Direct, Notes{annotation.KeyMapping: "value:a,value:b"}),
			true,
		},
		"data past it": {
			Secret("vault/db", text(512)+"x", Allowed),
			Secret("app/db", "", Direct, Notes{annotation.KeyMapping: "value:a,value:b"}),
			false,
		},
		"copied annotations": {Secret("vault/db", "x", Allowed, copying), Secret("app/db", "", Direct), true},
		"and the mirror's own": {
			Secret("vault/db", "x", Allowed, copying), Secret("app/db", "", Direct, Notes{"own": text(60)}), false,
		},
		"and its last-applied": {
			Secret("vault/db", "x", Allowed, copying),
			With(Secret("app/db", "", Direct), func(o *plan.Object) { o.Trimmed = 60 << 10 }),
			false,
		},
		"only the marks tip it in": {
			Secret("vault/db", "x", Allowed), Secret("app/db", "", Direct, Notes{"own": text(256)[100:]}), false,
		},
	} {
		d := plan.Decide(NewCluster(row.source, row.mirror).World(), mirrorRef)
		assert.Equal(t, row.fits, d.Action == plan.Update, name)
		assert.Equal(t, !row.fits, d.Problem.Reason == problem.ReasonTooLarge, name)
	}
}
