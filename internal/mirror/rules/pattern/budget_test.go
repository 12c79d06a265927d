package pattern

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scripted takes each of its durations in turn, on the test's fake clock, and then matches.
type scripted struct {
	durations []time.Duration
	tries     int
}

func (s *scripted) MatchString(string) (bool, error) {
	took := s.durations[s.tries%len(s.durations)]
	s.tries++
	time.Sleep(min(took, matchTimeout))
	if took >= matchTimeout {
		return false, errors.New("timed out")
	}
	return true, nil
}

func listOf(m matcher) *List {
	return &List{patterns: []pattern{{matcher: func() (matcher, error) { return m, nil }}}}
}

func TestOrdinaryPatternIsNotBlamedForABusyMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The goroutine loses its core in two tries out of three, once for long enough to time out.
		list := listOf(&scripted{durations: []time.Duration{matchTimeout, 50 * time.Millisecond, time.Microsecond}})
		for range 100 {
			matched, _ := list.Match("t-1")
			require.True(t, matched)
		}
		assert.False(t, list.TooSlow())
	})
}

func TestListThatIsAlwaysSlowIsSuspendedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const each = allowancePerName + maxDebt/10
		list := listOf(&scripted{durations: []time.Duration{each}})
		for range 10 {
			matched, _ := list.Match("t-1")
			require.True(t, matched)
		}
		matched, certain := list.Match("t-1")
		assert.False(t, matched)
		assert.False(t, certain)
		assert.True(t, list.TooSlow())

		time.Sleep(slowPenalty)
		matched, _ = list.Match("t-1")
		assert.True(t, matched)
	})
}
