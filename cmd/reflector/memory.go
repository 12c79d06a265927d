package main

import (
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// limitMemory tunes the collector, unless GOGC or GOMEMLIMIT does.
func limitMemory(log *slog.Logger) {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	// The rest of the container's limit is for the program's own text.
	if _, err := memlimit.Set(memlimit.WithRatio(0.8)); err != nil {
		log.Debug("found no memory limit", "error", err)
	}
}

// paceCollector sets how much garbage may gather, now and after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// gcPercent allows a large heap, which mostly lives long, to grow by 40%. At
// that rate a small one would be collected every few dozen writes.
func gcPercent(live uint64) int {
	const leastRoom, smallestHeap = 5 << 20, 4 << 20
	return max(40, int(100*leastRoom/float64(max(live, smallestHeap))))
}
