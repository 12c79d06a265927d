package main

import (
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// limitMemory tunes the collector, unless GOGC or GOMEMLIMIT does.
func limitMemory(log *slog.Logger) {
	// The heap is small and mostly lives long, so collecting sooner costs little.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	// The rest of the container's limit is for the program's own text.
	if _, err := memlimit.Set(memlimit.WithRatio(0.8)); err != nil {
		log.Debug("found no memory limit", "error", err)
	}
}
