package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func TestOnlyAChangeOfDataMovesItsMark(t *testing.T) {
	const nine, ten, noon = "2027-01-01T09:00:00Z", "2027-01-01T10:00:00Z", "2027-01-01T12:00:00Z"
	now, _ := time.Parse(time.RFC3339, noon)
	labelled := With(Secret("vault/db", "one", Pushed, Notes{annotation.CopyLabels: "true"}), func(o *plan.Object) {
		o.Labels = map[string]string{"new": "label"}
	})
	for name, row := range map[string]struct{ value, written, mark, want string }{
		"a new value":                {"old", ten, nine + ", as of " + ten, noon},
		"a label":                    {"one", nine, nine, nine + ", as of " + noon},
		"a second label":             {"one", ten, nine + ", as of " + ten, nine + ", as of " + noon},
		"no mark yet":                {"one", ten, "", "by " + ten + ", as of " + noon},
		"a bound":                    {"one", ten, "by " + nine + ", as of " + ten, "by " + nine + ", as of " + noon},
		"an older release's write":   {"one", ten, nine, "by " + ten + ", as of " + noon},
		"a mark that cannot be read": {"one", ten, "yesterday", "by " + ten + ", as of " + noon},
	} {
		marks := Notes{annotation.ReflectedAt: row.written, annotation.ReflectedDataAt: row.mark}
		written := plan.Stamp(NewCluster(labelled, Secret("app/db", row.value, Automatic, marks)).Decide("app/db"), now)
		assert.Equal(t, row.want, annotation.ReflectedDataAt.In(written.Annotations), name)
		assert.False(t, written.MarkedDataAge().Latest.IsZero(), name)
	}

	created := plan.Stamp(NewCluster(labelled).Decide("app/db"), now)
	assert.Equal(t, plan.DataAge{Changed: now, Latest: now}, created.MarkedDataAge())
}
