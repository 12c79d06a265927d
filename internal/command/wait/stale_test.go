package wait

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/usage"
)

// at gives the zero time for 0.
func at(second int64) time.Time {
	if second == 0 {
		return time.Time{}
	}
	return time.Unix(second, 0)
}

func TestWhatAPodHas(t *testing.T) {
	exact := plan.DataAge{Changed: at(10), Latest: at(10)}
	for name, row := range map[string]struct {
		via              usage.Via
		created, started int64
		age              plan.DataAge
		immutable        bool
		want             PodState
	}{
		"started before":               {usage.Environment, 1, 9, exact, false, OldValue},
		"started in the same second":   {usage.Environment, 1, 10, exact, false, UnknownValue},
		"restarted in its pod":         {usage.SubPath, 1, 11, exact, false, ""},
		"a volume":                     {usage.Volume, 1, 2, exact, false, ""},
		"an immutable volume":          {usage.Volume, 1, 2, exact, true, OldValue},
		"that, restarted in its pod":   {usage.Volume, 1, 11, exact, true, UnknownValue},
		"that, in a new pod":           {usage.Volume, 11, 12, exact, true, ""},
		"no status, in an old pod":     {usage.Environment, 1, 0, exact, false, UnknownValue},
		"no status, in a new pod":      {usage.Environment, 11, 0, exact, false, ""},
		"a change that has only bound": {usage.Environment, 1, 9, plan.DataAge{Latest: at(10)}, false, UnknownValue},
	} {
		pod := workloads.Pod{Created: at(row.created), Readers: []workloads.Reader{{Via: row.via, Started: at(row.started)}}}
		assert.Equal(t, row.want, judgePod(pod, row.age, row.immutable), name)
	}
}

func TestAgeOfASource(t *testing.T) {
	for name, row := range map[string]struct{ managed, copyCreated, copyChanged, changed, latest int64 }{
		"a new value, and then a label":      {30, 5, 20, 20, 20},
		"a new value, copied a moment later": {20, 5, 21, 20, 21},
		"a key removed":                      {1, 5, 20, 1, 20},
		"shared long after its last change":  {1, 5, 5, 0, 1},
		"shared, and then a label":           {30, 5, 5, 0, 5},
	} {
		copied := plan.DataAge{Changed: at(row.copyChanged), Latest: at(row.copyChanged)}
		age := sourceAge(plan.DataAge{Latest: at(row.managed)}, copied, at(row.copyCreated))
		assert.Equal(t, plan.DataAge{Changed: at(row.changed), Latest: at(row.latest)}, age, name)
	}
}
