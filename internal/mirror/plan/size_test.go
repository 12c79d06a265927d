package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/mirror/rules"
)

func TestMirrorPastTheServersLimitsIsNotWritten(t *testing.T) {
	text := func(kib int) string { return strings.Repeat("x", kib<<10) }
	copying := notes{rules.CopyAnnotations: "true", "example.com/large": text(200)}
	for name, row := range map[string]struct {
		source, mirror *Object
		fits           bool
	}{
		"data at the limit":        {object("vault/db", text(512), allowed), object("app/db", "", direct, notes{rules.KeyMapping: "value:a,value:b"}), true},
		"data past it":             {object("vault/db", text(512)+"x", allowed), object("app/db", "", direct, notes{rules.KeyMapping: "value:a,value:b"}), false},
		"copied annotations":       {object("vault/db", "x", allowed, copying), object("app/db", "", direct), true},
		"and the mirror's own":     {object("vault/db", "x", allowed, copying), object("app/db", "", direct, notes{"own": text(60)}), false},
		"and its last-applied":     {object("vault/db", "x", allowed, copying), with(object("app/db", "", direct), func(o *Object) { o.Trimmed = 60 << 10 }), false},
		"only the marks tip it in": {object("vault/db", "x", allowed), object("app/db", "", direct, notes{"own": text(256)[100:]}), false},
	} {
		d := Decide(newWorld(row.source, row.mirror).World(), mirrorRef)
		assert.Equal(t, row.fits, d.Action == Update, name)
		assert.Equal(t, !row.fits, d.Problem.Reason == rules.TooLarge, name)
	}
}
