package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func TestMarksAreStaleOnceAnotherControllerHasWritten(t *testing.T) {
	const nine, ten = "2027-01-01T09:00:00Z", "2027-01-01T10:00:00Z"
	for name, row := range map[string]struct {
		written, dataAt string
		stale           bool
	}{
		"our fill":                   {ten, ten, false},
		"our write of a label":       {ten, nine + ", as of " + ten, false},
		"our upkeep":                 {nine, nine + ", as of " + ten, false},
		"no time to compare":         {ten, "", false},
		"a time that cannot be read": {ten, "yesterday", false},
		"an earlier release's write": {ten, nine, true},
		"emberstack's write":         {"2027-01-01T10:00:00.1234567+00:00", nine, true},
	} {
		mirror := Secret("app/db", "one", Notes{
			annotation.Reflects:        "vault/db",
			annotation.ReflectedOrigin: "secret/vault/db",
			annotation.ReflectedAt:     row.written,
			annotation.ReflectedDataAt: row.dataAt,
		})
		assert.Equal(t, row.stale, mirror.HasStaleMarks(), name)
	}
}
