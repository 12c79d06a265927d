package isolation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/faults"
)

func TestSizesShrinkButNeverToNothing(t *testing.T) {
	small := &Stage{Divisor: 50}
	assert.Equal(t, 4, small.size(200))
	assert.Equal(t, 1, small.size(10))
}

// complaints is a T that counts its failures, and carries on.
type complaints struct {
	*testing.T
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }
func (c *complaints) FailNow()              {}

func TestCountFailsAScenarioAndTimeDoesNot(t *testing.T) {
	failures := &complaints{T: t}
	s := &Stage{Rig: &Rig{T: failures}}
	s.took("a wait", 2*time.Second, time.Second)
	s.counted("writes", 3, 3, "")
	assert.Zero(t, failures.count)
	s.counted("writes", 4, 3, "")
	assert.Equal(t, 1, failures.count)
	assert.Equal(t, faults.Figure{What: "a wait", Value: 2, Limit: 1, Unit: "s"}, s.Figures[0])
}
