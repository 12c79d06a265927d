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

// paceCollector sets how much garbage may gather, now and after each collection.
func paceCollector(heaps recentHeaps) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	heaps.add(live[0].Value.Uint64())
	debug.SetGCPercent(heaps.gcPercent())
	runtime.AddCleanup(new(*byte), paceCollector, heaps)
}

// recentHeaps holds the bytes that were live after each of the last collections, the newest first.
type recentHeaps [8]uint64

func (h *recentHeaps) add(live uint64) {
	copy(h[1:], h[:])
	h[0] = live
}

// gcPercent lets the heap grow to 40% above its lasting size, which leaves out a list that is being decoded.
// With less room than leastRoom, the heap would be collected every few dozen writes.
func (h *recentHeaps) gcPercent() int {
	const leastRoom, smallestHeap = 5 << 20, 4 << 20
	now := float64(max(h[0], smallestHeap))
	lasting := float64(slices.Min(h[:]))
	room := max(1.4*lasting-now, leastRoom)
	return int(math.Ceil(100 * room / now))
}
