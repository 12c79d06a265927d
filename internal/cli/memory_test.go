package cli

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCollectorsPaceFollowsTheHeap(t *testing.T) {
	percentBecomes := func(wanted func(percent uint64) bool) {
		t.Helper()
		require.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return wanted(percent[0].Value.Uint64())
		}, 30*time.Second, 10*time.Millisecond)
	}
	paceCollector(recentHeaps{})
	large := make([]byte, 64<<20)
	percentBecomes(func(percent uint64) bool { return percent < 10 }) // While it may be a passing list.
	percentBecomes(func(percent uint64) bool { return percent == 40 || percent == 39 })
	runtime.KeepAlive(large)
	percentBecomes(func(percent uint64) bool { return percent > 40 })
}
