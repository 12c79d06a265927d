package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCollectorsPaceFollowsTheHeap(t *testing.T) {
	var heaps recentHeaps
	for _, step := range []struct {
		what             string
		mib, collections int
		percent          int
	}{
		{"a small heap gets 5 MiB of room", 2, 8, 125},
		{"a large one may be a passing list", 100, 7, 5},
		{"it has lasted", 100, 1, 40},
		{"a passing list uses up the room", 125, 1, 12},
		{"it has shrunk", 10, 1, 50},
	} {
		for range step.collections {
			heaps.add(uint64(step.mib) << 20)
		}
		assert.Equal(t, step.percent, heaps.gcPercent(), step.what)
	}
}
