package cli

import (
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// limitMemory tunes the collector, unless GOGC or GOMEMLIMIT does.
func limitMemory(log *slog.Logger) {
	if os.Getenv("GOGC") == "" {
		paceCollector(recentHeaps{})
	}
	// The rest of the container's limit is for the program's own text.
	if _, err := memlimit.Set(memlimit.WithRatio(0.8)); err != nil {
		log.Debug("found no memory limit", "error", err)
	}
}

// recentHeaps holds what was live after each of the last collections, the newest first.
type recentHeaps [8]uint64

// paceCollector sets how much garbage may gather, now and after each collection.
func paceCollector(heaps recentHeaps) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	copy(heaps[1:], heaps[:])
	heaps[0] = live[0].Value.Uint64()
	debug.SetGCPercent(gcPercent(heaps[0], slices.Min(heaps[:])))
	runtime.AddCleanup(new(*byte), paceCollector, heaps)
}

// gcPercent lets the heap grow to 40% above its lasting size, which leaves out a list that is
// being decoded. With less room than leastRoom, it would be collected every few dozen writes.
func gcPercent(live, lasting uint64) int {
	const leastRoom, smallestHeap = 5 << 20, 4 << 20
	now := float64(max(live, smallestHeap))
	return int(math.Ceil(100 * max(1.4*float64(lasting)-now, leastRoom) / now))
}
