package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheTestsShortenTimersAndFaults(t *testing.T) {
	benchmark := &Stage{Defaults: true}
	assert.Equal(t, []string{"--leader-elect"}, benchmark.flags("--leader-elect"))
	assert.Equal(t, time.Minute, benchmark.scaled(time.Minute))

	test := &Stage{}
	assert.Equal(t, []string{"--watch-timeout=1s", "--stale-after=5s", "--leader-elect"}, test.flags("--leader-elect"))
	assert.Greater(t, test.scaled(time.Minute), shortStaleAfter, "a long fault must still make a watcher stale")
	assert.Less(t, test.scaled(time.Minute), time.Minute)
}

// The benchmark keeps its figures by name.
func TestScenariosHaveNamesOfTheirOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, scenario := range Scenarios {
		assert.NotContains(t, seen, scenario.Name)
		seen[scenario.Name] = true
	}
}
